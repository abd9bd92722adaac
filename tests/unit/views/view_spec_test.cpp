#include <gmock/gmock.h>

#include "tests/support/naive_filter.h"
#include "tests/support/view_steps.h"

namespace switchyard::views {
namespace {

using namespace std::chrono_literals;
using testing::compiled_view;
using testing::repeated;

// "COLUMN: MESSAGE", or nothing if it compiles.
std::string spec_refusal(Bytes spec, Bytes within = {}) {
  const View::Compiled compiled = View::compile(spec, within);
  const auto* error = std::get_if<SpecError>(&compiled);
  if (error == nullptr) return {};
  EXPECT_EQ(error->field, within.empty() ? SpecError::Input::spec : SpecError::Input::within);
  return std::to_string(error->column) + ": " + error->message;
}

TEST(ViewSelector, SelectsItsTopicsUnderTheNarrowestKeys) {
  struct Row {
    std::string selector;
    std::vector<std::string> filters;  // That have the same keys.
    std::vector<std::string> selected;
    std::vector<std::string> others;
  };
  const Row rows[] = {
      {"a/b", {"a/b"}, {"a/b"}, {"a", "a/bc", "a/b/", "a/b/c", "/a/b"}},
      {">a/b", {"a/b"}, {"a/b"}, {">a/b"}},
      {"a/", {"a/>"}, {"a/b", "a/b/c", "a/"}, {"a", "ab/c"}},
      {">a//", {"a/#"}, {"a", "a/b/c"}, {"ab"}},
      {"/a//b", {"/a//b"}, {"/a//b"}, {"a/b", "a//b"}},
      {"a.*", {"a.\\*"}, {"a.*"}, {"ab"}},
      {R"(a\ b\\c\d)", {R"(a b\\cd)"}, {R"(a b\cd)"}, {}},
      {R"(\?a)", {"?a"}, {"?a"}, {"a"}},
      {R"('it\'s "x"/')", {R"(it's "x"/>)"}, {R"(it's "x"/y)"}, {}},
      {"filter", {"filter"}, {"filter"}, {}},
      {"filter/", {"filter/>"}, {"filter/a"}, {}},
      {"$SYS//", {"$SYS/#"}, {"$SYS/a"}, {}},
      {"?depot/", {"depot/>"}, {"depot/7", "depot/7/x"}, {"depot", "depots/7"}},
      {"?a/.*/c", {"a/+/c"}, {"a/b/c", "a//c", "a/\n/c"}, {"a/b/b/c", "a/b", "a/b/c/d"}},
      {"?a/dev.*", {"a/dev*"}, {"a/dev", "a/dev1"}, {"a/de", "a/dev/1"}},
      {"?a/dev.+", {"a/dev*"}, {"a/dev1"}, {"a/dev"}},
      {"?a/[^/]+/c//", {"a/+/c/#"}, {"a/b/c", "a/b/c/d"}, {"a//c"}},
      {"?a/[^/x]+/[[:digit:]/]", {"a/+/+"}, {"a/b/1"}, {"a/x/1", "a/b/c"}},
      {R"(?a/dev\d+/t)", {"a/dev*/t"}, {"a/dev12/t"}, {"a/dev/t", "a/devd/t", "a/dev1x/t"}},
      {R"(?dev\\d)", {"dev*"}, {"dev1"}, {"devd"}},
      {R"(?a\.b)", {"a.b"}, {"a.b"}, {"axb"}},
      {"?abc?", {"ab*"}, {"ab", "abc"}, {"abcc"}},
      {"?van1|van2", {"van*"}, {"van1", "van2"}, {"van3", "van12"}},
      {"?(?i)ab", {"+"}, {"AB", "ab"}, {"abc"}},
      {"?x[éè]", {"x*"}, {"xé", "xè"}, {"xe"}},
      {"?.*//", {"+/#"}, {"a", "a/$b"}, {"$SYS", "$SYS/a"}},
      {R"(?\$S.*/)", {"$S*/>"}, {}, {"$SYS/a"}},
      {"?$SYS/.*", {"$SYS/+"}, {"$SYS/a"}, {}},
      {R"(?\$SYS/)", {"$SYS/>"}, {"$SYS/a"}, {}},
      {"*a.*c", {"a*/#"}, {"ac", "abc", "a/b/c"}, {"a/b", "abc/d", "bac"}},
      {"*a.*c/", {"a*/#"}, {"abc/d", "a/c/d/e"}, {"abc", "abcd"}},
      {"*x/(a|b)//", {"x/+/#"}, {"x/a", "x/b/c"}, {"x/ab", "x/c"}},
      {"*a|b/", {"+/#"}, {"a/x", "b/x"}, {"a", "b"}},
      {"*^a/(b|c)$/", {"a/+/#"}, {"a/b/x"}, {"a/b", "a/bb/x"}},
      {"*a/b", {"a/b"}, {"a/b"}, {"a/b/c"}},
      {"*a/b.*", {"a/b*/#"}, {"a/b", "a/bc/d"}, {"a/c"}},
      {"*a/b.*/", {"a/b*/>"}, {"a/bc/d"}, {"a/bc"}},
      {"*.*", {"+/#"}, {"a", "a/b"}, {"$SYS/a"}},
      {"*.*SYS.*", {"+/#"}, {"aSYS/b"}, {"$SYS/a"}},
      {"*$SYS/.*b", {"$SYS/+/#"}, {"$SYS/a/b"}, {"$SYS/a"}},
      {"#a////?b/.*////*c.*d", {"a", "b/+", "c*/#"}, {"a", "b/x", "c/d"}, {"a/x", "b", "c"}},
      {"#a/////b//////>c", {"a/>", "b/#", "c"}, {"a/x", "b", "b/x", "c"}, {"a", "c/x"}},
      {"#a/b////a//////a/c////a//", {"a/#"}, {"a", "a/b"}, {"b"}},
      {"filter 'a/*/c/>'", {"a/+/c/>"}, {"a/b/c/d"}, {"a/b/c"}},
      {"FILTER a/dev*/#", {"a/dev*/#"}, {"a/dev", "a/dev1/x"}, {"a/x"}},
      {R"(filter "a\*")", {R"(a\*)"}, {"a*"}, {"ab"}},
      {"filter '#'", {"#"}, {"a/b"}, {"$SYS/a"}},
  };
  for (const Row& row : rows) {
    SCOPED_TRACE(row.selector);
    const auto view = compiled_view("map " + row.selector + " to x", {}, 2);
    std::vector<std::string> keys;
    for (const std::string& filter : row.filters)
      keys.emplace_back(testing::compiled(filter).key().bytes);
    EXPECT_EQ(view->keys(), keys);
    for (const std::string& topic : row.selected)
      EXPECT_TRUE(view->selects(topic, 0) && view->selects(topic, 1)) << topic;
    for (const std::string& topic : row.others) EXPECT_FALSE(view->selects(topic)) << topic;
  }
}

TEST(ViewSpec, ReadsEachClauseInAnyCaseAndLayout) {
  const PublishOptions all =
      compiled_view(
          "\xEF\xBB\xBF MAP\ta\r\n To b\r\n  With Properties qos : 2 ,RETAIN:'False',"
          "Expiry:2h\r\n\tPRESERVE Topics Delay By 5 Minutes\n"
          "THROTTLE TO 3 UPDATES EVERY 2 SECOND\r\n\r\n")
          ->options();
  EXPECT_EQ(all.qos, 2);
  EXPECT_EQ(all.retain, false);
  EXPECT_EQ(all.expiry_seconds, 7200);
  EXPECT_TRUE(all.preserves_topics);
  EXPECT_EQ(all.delay, 5min);
  EXPECT_EQ(all.throttle.value().updates, 3);
  EXPECT_EQ(all.throttle.value().period, 2s);

  const PublishOptions none = compiled_view("map a to b")->options();
  EXPECT_FALSE(none.qos || none.retain || none.expiry_seconds || none.throttle);
  EXPECT_FALSE(none.preserves_topics);
  EXPECT_EQ(none.delay, 0s);

  const auto manner_of = [](const std::string& clauses) {
    return compiled_view("map a to b " + clauses)->options();
  };
  EXPECT_EQ(manner_of("throttle to 1 update every hours").throttle.value().period, 1h);
  EXPECT_EQ(manner_of("delay by second").delay, 1s);
  EXPECT_EQ(manner_of("with properties RETAIN:true").retain, true);
  for (const auto& [text, seconds] :
       {std::pair{"60", 60}, {"60s", 60}, {"'2m'", 120}, {"1D, QOS:0", 86'400}})
    EXPECT_EQ(manner_of(std::string("with properties EXPIRY:") + text).expiry_seconds, seconds);
}

TEST(ViewSpec, KnowsWhetherAPayloadIsReadAndWhetherItSteers) {
  const std::tuple<std::string, bool, bool> rows[] = {
      {"b/<path(1)> separator '-' preserve topics", false, false},
      {"b as <value()>", true, false},
      {"b patch '[]'", true, false},
      {"b insert <scalar(/a)> at /b", true, false},
      {"b/<scalar(/a)>", true, false},
      {"<path(0,2)><expand()>", true, false},
      {"<path(0,1)>/<expand()>", true, false},
      {"<scalar(/a)>/b", true, true},
      {"b<expand()>", true, true},
      {"<path(0)><scalar(/a)>", true, true},
  };
  for (const auto& [rest, reads, steers] : rows) {
    EXPECT_EQ(compiled_view("map a to " + rest)->reads_payload(), reads) << rest;
    EXPECT_EQ(compiled_view("map a to " + rest)->is_steerable(), steers) << rest;
    EXPECT_FALSE(compiled_view("map a to " + rest, "b/>")->is_steerable()) << rest;
  }
}

TEST(ViewSpec, KnowsWhichLevelAPayloadDecidesThroughAChain) {
  constexpr std::size_t kNone = views::kNoLevel;
  // The template, `within`, and the level that a payload decides in the source and in the result.
  const std::vector<std::tuple<std::string, std::string, std::size_t, std::size_t>> rows{
      {"b/c/<scalar(/a)>", "", kNone, 2},
      {"<scalar(/a)>", "b/c/>", kNone, 2},
      {"<scalar(/a)>", "b*/c", kNone, 0},
      {"<path(1)>", "", kNone, kNone},
      {"<path(1)>", "", 0, 0},
      {"<path(1)>", "", 1, 0},
      {"<path(1)>", "", 3, 2},
      {"b/<path(1)>", "", 1, 1},
      {"<path(0,2)>", "", 2, kNone},
      {"<path(0,2)>/<path(2)>", "", 2, 2},
      {"b", "", 0, kNone}};
  for (const auto& [topic, within, in_source, level] : rows)
    EXPECT_EQ(compiled_view("map a to " + topic, within)->steered_level(in_source), level) << topic;
}

// A '^' in the text marks the column, and is not part of it.
TEST(ViewSpec, RefusesAMistakeWithItsColumnAndWhatWasExpected) {
  const std::pair<std::string, std::string> rows[] = {
      {"^", R"(expected "map", but found the end)"},
      {" ^mapp a to b", R"(expected "map", but found "mapp")"},
      {"map ^", "expected a selector"},
      {"map a ^b", R"(expected "to", but found "b")"},
      {"map a\r\n^", R"(expected "to", but found the end)"},
      {"map a to ^", "expected a topic template"},
      {"map a to '^'", "expected a topic template"},
      {"map 'a to b^", "expected the closing '"},
      {"map a to \"b^", "expected the closing \""},
      {"map a\\^", "expected a character after '\\'"},
      {"map a to b\\^", "expected a character after '\\'"},
      {std::string("map a^\0 to b", 12), "expected text, but found a NUL"},
      {"map é^\xC3( to b", "expected text in UTF-8"},
      {"map ?^ to b", "expected a pattern, but found white space"},
      {"map >^// to b", "expected a topic"},
      {"map #a////^ to b", "expected a topic"},
      {"map a/^+/c to b", "expected a topic without wildcards (for those, write filter"},
      {"map ?a/^(b/c to d", "expected an RE2 pattern: missing )"},
      {"map *^a)(b/ to d", "expected an RE2 pattern"},
      {"map filter 'a/^#/b' to c", "expected a filter: '#' must be the whole of the last level"},
      {"map filter '^!a' to c", "expected a filter without '!'"},
      {"map filter '^' to c", "expected a filter: the filter is empty"},
      {"map a to b/^#", "expected a topic without wildcards"},
      {"map a to b/\\^+", "expected a topic without wildcards"},
      {"map a to '^$SYS/<path(0)>'", "expected a topic that does not start with '$'"},
      {"map a to <path(0)>^>", "expected a '<' or a '\\' before '>'"},
      {"map a to <^value(/a)>", R"(expected "path", "scalar" or "expand")"},
      {"map a to <path^>", "expected '('"},
      {"map a to <path(^)>", "expected a level from 0 to 65535"},
      {"map a to <path(^-1)>", "expected a level"},
      {"map a to <path(^99999999999999999999)>", "expected a level"},
      {"map a to <path(1, ^0)>", "expected a number of levels from 1"},
      {"map a to <path(1^>", "expected ')'"},
      {"map a to <path(1)^/b", "expected '>'"},
      {"map a to <scalar(^a)>", "expected a JSON pointer, which starts with '/'"},
      {"map a to <scalar(/a~^2)>", "expected 0 or 1 after '~'"},
      {"map a to <scalar(/a^,/b)>", "expected ')'"},
      {"map a to <expand(/a,/b^,/c)>", "expected ')'"},
      {"map a to b ^c", "expected a clause (patch, insert,"},
      {"map a ^from server to b", R"(Diffusion's "from" clause is not supported; expected "to")"},
      {"map a to b ^type STRING", R"(Diffusion's "type" clause is not supported)"},
      {"map a to b ^PROCESS{set(/a, 1)}", R"(Diffusion's "process" clause is not supported)"},
      {"map a to b ^set(/a, 1)", R"(Diffusion's "set" clause is not supported)"},
      {"map a to b ^join c", R"(Diffusion's "join" clause is not supported)"},
      {"map a to b as ^/a", "expected <value(POINTER)>"},
      {"map a to b as <^scalar(/a)>", R"(expected "value")"},
      {"map a to b as <value()> ^as <value()>", R"(expected "as" only once)"},
      {"map a to b as <value()> ^patch '[]'", R"(expected "patch" before "as")"},
      {"map a to b patch ^[]", "expected a JSON patch in quotes"},
      {"map a to b patch '[1,^]'", "expected valid JSON"},
      {"map a to b patch ' ^{}'", "expected an array of operations"},
      {"map a to b patch '[^1]'", "expected an operation, which is an object"},
      {R"(map a to b patch '[^{"path":""}]')", R"(expected "op" in this operation)"},
      {R"(map a to b patch '[{"op":^"Add"}]')", R"(expected "add", "remove",)"},
      {R"(map a to b patch '[{"op":^[]}]')", R"(expected "add", "remove",)"},
      {R"(map a to b patch '[^{"op":"remove"}]')", R"(expected "path" in this operation)"},
      {R"(map a to b patch '[^{"op":"test","path":""}]')", R"(expected "value" in this)"},
      {R"(map a to b patch '[^{"op":"copy","path":""}]')", R"(expected "from" in this)"},
      {R"(map a to b patch '[{"op":"remove","path":^1}]')", "expected a JSON pointer, which is a"},
      {R"(map a to b patch '[{"\'":0,"op":"remove","path":^"a"}]')", "expected a JSON pointer"},
      {R"(map a to b patch '[{"op":"add","op":^"remove"}]')", "expected each key once"},
      {R"(map a to b patch '[{"op":"move","from":"/a","path":^"/a/b"}]')",
       R"(expected a "path" that is not inside "from")"},
      {"map a to b insert <^expand()> at /a", R"(expected "path" or "scalar")"},
      {"map a to b insert c key /a^", R"(expected "at")"},
      {"map a to b insert c key ^at /a", "expected a JSON pointer, which starts with '/'"},
      {"map a to b insert c at ^", "expected a JSON pointer"},
      {"map a to b insert c at /a default ^", "expected a value"},
      {"map a to b insert c at /a default {^a}", "expected valid JSON"},
      {"map a to b throttle ^1", R"(expected "to")"},
      {"map a to b throttle to ^0 updates every second", "expected a number of updates from 1"},
      {"map a to b throttle to 1 ^every second", R"(expected "updates")"},
      {"map a to b throttle to 1 update ^per second", R"(expected "every")"},
      {"map a to b delay ^1 second", R"(expected "by")"},
      {"map a to b delay by ^0 seconds", "expected a number from 1"},
      {"map a to b delay by 2 ^days", R"(expected "seconds", "minutes" or "hours")"},
      {"map a to b delay by hour ^delay by hour", R"(expected "delay" only once)"},
      {"map a to b separator ^", "expected a separator"},
      {"map a to b separator '-^+'", "expected a separator without wildcards"},
      {"map a to b preserve ^all", R"(expected "topics")"},
      {"map a to b with ^QOS:1", R"(expected "properties")"},
      {"map a to b with properties ^CONFLATION:off",
       R"(expected QOS, RETAIN or EXPIRY, but found "CONFLATION:off")"},
      {"map a to b with properties QOS:1,^", "expected QOS, RETAIN or EXPIRY"},
      {"map a to b with properties QOS^=1", "expected ':'"},
      {"map a to b with properties QOS:^3", "expected a QoS from 0 to 2"},
      {"map a to b with properties QOS:1, ^qos:1", R"(expected "QOS" only once)"},
      {"map a to b with properties RETAIN:^no", R"(expected "true" or "false")"},
      {"map a to b with properties EXPIRY:^0s", "expected a time"},
      {"map a to b with properties EXPIRY:5^ms", "expected the unit s, m, h or d"},
      {"map a to b ^\x1B" + repeated("é", 40), "found \"\\u001b" + repeated("é", 15) + "\""},
  };
  for (auto [text, message] : rows) {
    const std::size_t mark = text.find('^');
    const std::string refusal = spec_refusal(text.erase(mark, 1));
    EXPECT_THAT(refusal, ::testing::StartsWith(std::to_string(mark + 1) + ": ")) << text;
    EXPECT_THAT(refusal, ::testing::HasSubstr(message)) << text;
  }
  EXPECT_EQ(spec_refusal("map a to b", "a/b+"), "4: expected a filter: '+' must be a whole level");
  EXPECT_EQ(spec_refusal("map a to b", "a\xC0"), "2: expected text in UTF-8");
}

TEST(ViewSpec, TakesEachLimitAndRefusesOneMore) {
  using Make = std::string (*)(std::size_t);
  const std::tuple<Make, std::size_t, const char*> rows[] = {
      {[](std::size_t size) { return "map a to " + std::string(size - 9, 'b'); }, 16'384,
       "at most 16384 bytes"},
      {[](std::size_t count) { return "map #" + repeated("?a/.*", count, "////") + " to b"; }, 64,
       "at most 64 selectors"},
      {[](std::size_t count) { return "map ?" + repeated("a+", count, "/") + " to b"; }, 16,
       "at most 16 patterns"},
      {[](std::size_t count) { return "map a to " + repeated("<expand()>", count); }, 32,
       "at most 32 directives"},
      {[](std::size_t count) {
         return "map a to b patch '[]'" + repeated(" insert c at /d", count);
       },
       15, "at most 16 patch and insert clauses"},
      {[](std::size_t count) {
         return "map a to b patch '[" + repeated(R"({"op":"remove","path":"/0"})", count, ",") +
                "]'";
       },
       128, "at most 128 operations"},
      {[](std::size_t depth) {
         return R"(map a to b patch '[{"op":"add","path":"","value":)" +
                testing::nested_arrays(depth - 2) + "}]'";
       },
       256, "JSON at most 256 deep"},
      {[](std::size_t count) {
         return "map a to b delay by " + std::to_string(count) + " seconds";
       },
       31'536'000, "at most 8760 hours"},
      {[](std::size_t days) {
         return "map a to b with properties EXPIRY:" + std::to_string(days) + "d";
       },
       49'710, "at most 4294967295 seconds"},
  };
  for (const auto& [make, most, message] : rows) {
    EXPECT_EQ(spec_refusal(make(most)), "") << message;
    EXPECT_THAT(spec_refusal(make(most + 1)), ::testing::HasSubstr(message));
  }
  EXPECT_EQ(spec_refusal(R"(map ?\pL{5} to b)"), "");
  EXPECT_EQ(spec_refusal(R"(map ?\pL{50} to b)"), "6: expected a pattern that fits in 256 KiB");
}

}  // namespace
}  // namespace switchyard::views
