#include <gmock/gmock.h>

#include <algorithm>

#include "tests/support/heap.h"
#include "tests/support/view_steps.h"

namespace switchyard::views {
namespace {

using testing::compiled_view;
using testing::nested_arrays;
using testing::repeated;
using testing::steps_of;
using testing::ViewSteps;

TEST(ViewMapper, GivesTheExamplesOfTheDepot) {
  const std::string depot =
      R"({"city":"Oslo","vans":[{"id":"v1","load":{"kg":40}},{"id":"v2","load":{"kg":0}}]})";
  const std::pair<const char*, ViewSteps> rows[] = {
      {"map ?depot/ to mirror/<path(1)>", {"mirror/7 = " + depot}},
      {"map ?depot/ to city/<scalar(/city)> as <value(/vans/0/id)>", {R"(city/Oslo = "v1")"}},
      {"map depot/7 to van/<expand(/vans)>",
       {R"(van/0 = {"id":"v1","load":{"kg":40}})", R"(van/1 = {"id":"v2","load":{"kg":0}})"}},
      {"map ?depot/ to <scalar(/city)>/<expand(/vans,/id)>/<expand(/load)>",
       {"Oslo/v1/kg = 40", "Oslo/v2/kg = 0"}},
  };
  Mapper mapper;
  mapper.load("depot/7", depot);
  for (const auto& [spec, steps] : rows) EXPECT_EQ(steps_of(mapper, *compiled_view(spec)), steps);
}

TEST(ViewMapper, GivesEachDirectiveItsMeaning) {
  const std::tuple<std::string, std::string, ViewSteps> rows[] = {
      {"<path(0)>", "\xFF not JSON", {"s/t/u = \xFF not JSON"}},
      {"x<path(2)>-<PATH( 0 , 2 )>y", "", {"xu-s/ty = "}},
      {"<path(1,2)>", "1", {"t/u = 1"}},
      {"<path(1,3)>", "1", {"path_past_end"}},
      {"<expand()>/<path(3)>", "[1,2]", {"path_past_end"}},
      {R"(a\ \<b\>\\/$)", "1", {R"(a <b>\/$ = 1)"}},
      {R"("it's \"<path(2)>\"")", "1", {R"(it's "u" = 1)"}},

      {"<scalar(/a)>", " {\"a\" : 1.50E03 }\n", {"1.50E03 =  {\"a\" : 1.50E03 }\n"}},
      {"<scalar()>", "1e+3", {"invalid_topic"}},
      {"<scalar(/0)>/<scalar(/1)>/<scalar(/2)> as <value(/3)>",
       "[null,true,-0.0,1e999]",
       {"null/true/-0.0 = 1e999"}},
      {"<scalar()>",
       "123456789012345678901234567890",
       {"123456789012345678901234567890 = 123456789012345678901234567890"}},
      {"<scalar(/0)> as <value(/1)>",
       R"(["\u00e9\u20AC\ud83d\ude00\"\\\t\/\u0041","\u00e9"])",
       {"é€😀\"\\\t/A = \"\\u00e9\""}},
      {"<scalar(/a)>", R"({"b":1})", {"no_scalar"}},
      {"<scalar(/a)>", R"({"a":[]})", {"no_scalar"}},
      {"<scalar(/a)>", R"({"a":{}})", {"no_scalar"}},
      {"<scalar(/a/b)>", R"({"a":1})", {"no_scalar"}},
      {"<scalar(/01)>", "[1,2]", {"no_scalar"}},
      {"<scalar(/-)>", "[1,2]", {"no_scalar"}},
      {"<scalar(/99999999999999999999)>", "[1]", {"no_scalar"}},
      {"<scalar(/01)> as <value(/)>", R"({"":0,"01":1})", {"1 = 0"}},
      {"<scalar(/a~1b)> as <value(/~01)>", R"({"a\/b":1,"/":2,"\u007e1":3})", {"1 = 3"}},
      {R"(<scalar(/x(\)\,)> as '<value("/, ")>')", R"({"x(),":1,", ":2})", {"1 = 2"}},
      {"<scalar( /a )> as <value(/a)>", R"({"a":1,"a ":2,"a":3})", {"2 = 1"}},
      {"x/<scalar()>", R"("a/b/")", {R"(x/a/b/ = "a/b/")"}},
      {"<path(1)>/<scalar()> separator '%%'", R"("/a/b")", {R"(t/u/%%a%%b = "/a/b")"}},
      {"<expand(,/k)> as <value(/v)> separator ''",
       R"({"a/b":{"v":1},"c":{"k":"d/e","v":2}})",
       {"ab = 1", "de = 2"}},

      {"v<expand(/v)>", R"({"v":[ 1 , [2, 3] ,"x"]})", {"v0 = 1", "v1 = [2, 3]", R"(v2 = "x")"}},
      {"<expand()>", R"({"b":1,"\u0061":2,"a":3})", {"b = 1", "a = 2", "duplicate_topic"}},
      {"<expand(/v)>", R"({"v":[]})", {}},
      {"<expand(/v)>", R"({"v":1})", {"nothing_to_expand"}},
      {"<expand(/v)>", "{}", {"nothing_to_expand"}},
      {"<expand(, /id)> as <value(/n)>",
       R"([{"id":1,"n":5},{"id":[]},7,{"id":"2"}])",
       {"1 = 5", "duplicate_topic", "2 = null", "duplicate_topic"}},
      {"<expand(,'')>", R"(["a","b"])", {R"(a = "a")", R"(b = "b")"}},
      {"<expand(,)>", R"(["a"])", {R"(0 = "a")"}},
      {"<expand()>/<expand()>",
       R"([[1,2],[],3,{"a":4}])",
       {"0/0 = 1", "0/1 = 2", "nothing_to_expand", "3/a = 4"}},
      {"<expand()><expand()>", R"({"a":{"bc":1},"ab":{"c":2}})", {"abc = 1", "duplicate_topic"}},
      {"<scalar(/n)>/<expand(/v)>/<scalar(/n)>",
       R"({"n":"a","v":[{},{"n":"b"}]})",
       {"no_scalar", R"(a/1/b = {"n":"b"})"}},
      {"x as <value(/a)>", "{}", {"x = null"}},
      {"x as <value()>", " [1] ", {"x = [1]"}},
  };
  for (const auto& [rest, payload, steps] : rows) EXPECT_EQ(steps_of(rest, payload), steps) << rest;
}

TEST(ViewMapper, ChecksTheWholePayloadHoweverLittleIsRead) {
  for (const std::string bad : {"",
                                " ",
                                "nul",
                                "True",
                                "truex",
                                "NaN",
                                "01",
                                "-",
                                "+1",
                                "1.",
                                ".5",
                                "1e",
                                "1e+",
                                "1 2",
                                "1\"a\"",
                                "\"a\"1",
                                "\"a",
                                "\"\\x\"",
                                "\"\\u12\"",
                                "\"\\u+123\"",
                                "\"\\ud800\"",
                                "\"\\udc00\\udc00\"",
                                "\"\\ud800\\u0041\"",
                                "\"\n\"",
                                "\"\xC0\x80\"",
                                "'a'",
                                "\xEF\xBB\xBF{}",
                                "[",
                                "]",
                                "[1,]",
                                "[,1]",
                                "[1}",
                                "[1:2]",
                                "[]]]",
                                "{1:2}",
                                "{\"a\"}",
                                "{\"a\":}",
                                "{\"a\":1,}",
                                "{\"a\",1}",
                                "{\"\\q\":1}",
                                "[1\f]"}) {
    EXPECT_EQ(steps_of("x as <value(/a)>", bad), ViewSteps{"not_json"}) << bad;
    EXPECT_EQ(steps_of("<scalar(/a)>", R"({"a":1,"b":)" + bad + "}"), ViewSteps{"not_json"}) << bad;
  }
  EXPECT_EQ(steps_of("<scalar()>", std::string("1\0", 2)), ViewSteps{"not_json"});
  EXPECT_EQ(steps_of("x as <value(/1)>", nested_arrays(256)), ViewSteps{"x = null"});
  EXPECT_EQ(steps_of("x as <value(/1)>", nested_arrays(257)), ViewSteps{"too_deep"});
  EXPECT_EQ(steps_of("x as <value(/1)>", std::string(100'000, '[')), ViewSteps{"too_deep"});
}

TEST(ViewMapper, LetsNoPayloadMakeABadTopic) {
  const auto gives = [](const std::string& text) {
    const ViewSteps steps = steps_of("<scalar()> as <value(/a)>", '"' + text + '"');
    EXPECT_THAT(steps, ::testing::ElementsAre(::testing::AnyOf("invalid_topic", text + " = null")));
    return steps != ViewSteps{"invalid_topic"};
  };
  for (const std::string bad : {"", "+", "a/#", "a\\u0000", "$SYS/a", "\\u0024", "\\u002B"}) {
    EXPECT_FALSE(gives(bad)) << bad;
  }
  for (std::size_t at = 0; at < 40; ++at)
    EXPECT_FALSE(gives(std::string(40, 'a').replace(at, 1, "+")));
  EXPECT_TRUE(gives("/$é"));
  EXPECT_TRUE(gives(std::string(65'535, 'a')));
  EXPECT_FALSE(gives(std::string(65'536, 'a')));
  EXPECT_TRUE(gives(std::string(127, '/')));
  EXPECT_FALSE(gives(std::string(128, '/')));
  EXPECT_EQ(steps_of("<scalar()>$a", R"("")"), ViewSteps{"invalid_topic"});
  EXPECT_EQ(
      steps_of("<expand()>/<expand()>", "{\"" + std::string(70'000, 'a') + R"(":[1],"b":[2]})"),
      (ViewSteps{"invalid_topic", "b/0 = 2"}));

  Mapper mapper;
  for (const char* topic : {"$SYS/a", "a\xFF"}) {
    mapper.load(topic, "1");
    EXPECT_EQ(steps_of(mapper, *compiled_view("map a to <path(0)>")), ViewSteps{"invalid_topic"});
  }
  mapper.load("a", R"({"in/a":1,"in":2,"inn/a":3,"out/in/a":4,"in/../b":5})");
  EXPECT_EQ(
      steps_of(mapper, *compiled_view("map a to <expand()>", "in/>")),
      (ViewSteps{"in/a = 1", "outside_within", "outside_within", "outside_within", "in/../b = 5"}));
  EXPECT_EQ(steps_of(mapper, *compiled_view("map a to in", "\uFEFFin")),
            ViewSteps{"outside_within"});
}

TEST(ViewMapper, CountsAPayloadThatIsTooLarge) {
  EXPECT_EQ(steps_of("x", "123", {}, {.payload_bytes = 3}), ViewSteps{"x = 123"});
  EXPECT_EQ(steps_of("x", "1234", {}, {.payload_bytes = 3}), ViewSteps{"too_large"});
  EXPECT_EQ(steps_of("<expand()>", "[1234,123]", {}, {.payload_bytes = 3}),
            (ViewSteps{"too_large", "1 = 123"}));
}

TEST(ViewMapper, StopsAtTheLimitsOfOneMessage) {
  const std::string most = repeated("0", 100'000, ",");
  ViewSteps steps = steps_of("<expand()>/<scalar()>", "[[]," + most + ",[]]");
  EXPECT_EQ(steps.size(), 100'002);
  EXPECT_EQ(steps.back(), "no_scalar");
  steps = steps_of("<expand()>", "[" + most + ",1,2]");
  ASSERT_EQ(steps.size(), 100'001);
  EXPECT_EQ(steps[99'999], "99999 = 0");
  EXPECT_EQ(steps.back(), "too_many_topics");

  EXPECT_EQ(steps_of("x<expand()>", "[7,8,9]", {}, {.all_topics_bytes = 6}).back(), "x2 = 9");
  EXPECT_EQ(steps_of("x<expand()>", "[7,8,9,0]", {}, {.all_topics_bytes = 5}),
            (ViewSteps{"x0 = 7", "x1 = 8", "too_many_topics"}));

  // Each child is skipped, at the cost of checking a long topic.
  steps = steps_of("<expand()>/<expand()>", "{\"" + std::string(50'000, '+') + "\":[" + most + "]}",
                   {}, {.effort_bytes = kMiB});
  EXPECT_THAT(steps.size(), ::testing::AllOf(::testing::Gt(10), ::testing::Lt(30)));
  EXPECT_EQ(steps.back(), "too_many_topics");
}

struct MapperCost {
  std::size_t total = 0;
  std::size_t largest_step = 0;
  std::size_t lookups = 0;
};

MapperCost cost_of(Mapper& mapper, const View& view) {
  MapperCost cost;
  mapper.begin(view, {});
  for (Mapper::Step step = Mapper::Step::paused; step != Mapper::Step::done;) {
    step = mapper.next();
    if (step == Mapper::Step::lookup) mapper.answer(R"({"rate":1.5})"), ++cost.lookups;
    const std::size_t effort = mapper.take_effort();
    cost.total += effort;
    cost.largest_step = std::max(cost.largest_step, effort);
  }
  return cost;
}

constexpr const char* kBusyView =
    R"(map a to <scalar(/z)>/<expand(/v)>/<scalar(/n)> insert rates key /rate at /rate
       patch '[{"op":"test","path":"/n","value":1.0},{"op":"move","from":"/n","path":"/m"}]')";

std::string busy_payload(std::size_t children) {
  return R"({"v":[)" + repeated(R"({"n":1})", children, ",") + R"(],"z":"a"})";
}

TEST(ViewMapper, SpendsInProportionToTheChildrenAndParsesOnce) {
  const auto view = compiled_view(kBusyView);
  Mapper mapper;
  const std::string few = busy_payload(1000);
  mapper.load("a", few);
  const MapperCost first = cost_of(mapper, *view);
  EXPECT_EQ(first.lookups, 1);
  EXPECT_GT(first.largest_step, few.size());
  EXPECT_LT(cost_of(mapper, *view).largest_step, 1000);

  const std::string many = busy_payload(20'000);
  mapper.load("a", many);
  EXPECT_LT(cost_of(mapper, *view).total, 21 * first.total);
}

TEST(ViewMapper, PausesInLongWorkThatGivesNothing) {
  const std::string payload = "[" + repeated("[]", 50'000, ",") + "]";
  const std::string patch = repeated(R"({"op":"remove","path":"/0"})", 16, ",");
  Mapper mapper;
  mapper.load("a", payload);
  const std::size_t parsing = cost_of(mapper, *compiled_view("map a to b as <value()>")).total;
  EXPECT_LT(cost_of(mapper, *compiled_view("map a to <expand()><expand()>")).largest_step, parsing);
  EXPECT_LT(cost_of(mapper, *compiled_view("map a to b patch '[" + patch + "]'")).largest_step,
            2 * parsing);
}

TEST(ViewMapper, KeepsItsMemoryUntilItIsTrimmed) {
  const auto view = compiled_view(kBusyView);
  const std::string payload = busy_payload(20'000);
  Mapper mapper;
  const std::size_t at_first = testing::heap_bytes();
  mapper.load("a", payload);
  cost_of(mapper, *view);
  const std::size_t warm = testing::heap_bytes();
  mapper.load("a", payload);
  cost_of(mapper, *view);
  EXPECT_EQ(testing::heap_bytes(), warm);
  mapper.trim();
  EXPECT_LT(testing::heap_bytes(), at_first + 16 * kKiB);
}

TEST(ViewMapper, PassesChildrenWithoutACopyAndMayBeLeftHalfway) {
  const std::string payload = R"({"a":[1,2],"b":3})";
  const auto view = compiled_view("map a to <expand()>");
  Mapper mapper;
  mapper.load("a", payload);
  mapper.begin(*view, {});
  ASSERT_EQ(mapper.next(), Mapper::Step::output);
  EXPECT_EQ(mapper.payload().data(), payload.data() + 5);
  EXPECT_EQ(steps_of(mapper, *view), (ViewSteps{"a = [1,2]", "b = 3"}));
  EXPECT_EQ(mapper.next(), Mapper::Step::done);
}

}  // namespace
}  // namespace switchyard::views
