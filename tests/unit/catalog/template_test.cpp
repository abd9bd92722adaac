// Topic templates, their complaints, and the table of sampled topics.
#include "dataplane/catalog/template.h"

#include <gmock/gmock.h>
#include <re2/re2.h>

#include "dataplane/catalog/sample_table.h"
#include "tests/support/seeds.h"

namespace switchyard::catalog {
namespace {

using Type = ValueSpace::Type;

TEST(TopicTemplate, AcceptsItsTopicsAndNamesTheLevelOfAnyOther) {
  Result<Template> ship = Template::compile("ship/v1/{country}/{berth}/{id}/at/{depth}/{name}",
                                            {{"country", {.values = {"no", "nl"}}},
                                             {"berth", {.type = Type::integer, .null = "_null_"}},
                                             {"id", {.pattern = "imo[0-9]{2}|none"}},
                                             {"depth", {.type = Type::number}}},
                                            1);
  ASSERT_TRUE(ship);
  EXPECT_EQ(ship->root(), "ship/v1");
  EXPECT_FALSE(ship->is_under_root("ship/v10"));
  const std::pair<const char*, const char*> rows[] = {
      {"/nl/7/imo12/at/1/Å", ""},
      {"/no/-007/none/at/-1.5e-3/x", ""},
      {"/no/_null_/none/at/0/x", ""},
      {"", "level 3 {country} is missing, and must be one of nl, no"},
      {"/NL", R"(level 3 {country} is "NL", which is not one of nl, no)"},
      {"/nl/7.0", R"(level 4 {berth} is "7.0", which is not an integer)"},
      {"/nl/-", R"(level 4 {berth} is "-", which is not an integer)"},
      {"/nl/7/imo123", R"(level 5 {id} is "imo123", which is not of the pattern imo[0-9]{2}|none)"},
      {"/nl/7/none/on", R"(level 6 is "on", which is not "at")"},
      {"/nl/7/none/ate/1/x", R"(level 6 is "ate", which is not "at")"},
      {"/nl/7/none/at/1./x", R"(level 7 {depth} is "1.", which is not a number)"},
      {"/nl/7/none/at/1/", R"(level 8 {name} is "", which is not some text)"},
      {"/nl/7/none/at/1/x/",
       "level 9 is one too many for ship/v1/{country}/{berth}/{id}/at/{depth}/{name}"},
  };
  for (const auto& [tail, expected] : rows) {
    const std::string topic = std::string("ship/v1") + tail;
    ReasonString reason;
    if (!ship->accepts(topic, 0)) ship->explain(topic, 0, reason);
    EXPECT_EQ(reason.text(), expected) << topic;
  }
}

TEST(TopicTemplate, TakesEachValueOfTheLargestEnumAndNoOther) {
  ValueSpace even;
  for (std::size_t half = 0; half < Template::kMostValues; ++half)
    even.values.push_back(std::to_string(2 * half));
  Result<Template> made = Template::compile("a/{b}/end", {{"b", even}}, 1);
  ASSERT_TRUE(made);
  for (std::size_t number = 0; number < 2 * Template::kMostValues; ++number)
    ASSERT_EQ(made->accepts("a/" + std::to_string(number) + "/end", 0), number % 2 == 0) << number;
  EXPECT_FALSE(made->accepts("a/0/ends", 0));
}

TEST(TopicTemplate, IsRefusedWithTheFieldAndTheCause) {
  const std::tuple<std::string, ValueSpaces, const char*> rows[] = {
      {"", {}, "template: it must have from 1 to 1024 bytes"},
      {std::string(1025, 'a'), {}, "template: it must have from 1 to 1024 bytes"},
      {"a" + std::string(128, '/'), {}, "template: it has more than 128 levels"},
      {"{a}/b", {}, "template: level 1: the first level cannot be a variable"},
      {"/{a}", {}, "template: its root is empty"},
      {"$SYS/{a}", {}, "template: level 1: nobody publishes under $SYS"},
      {"a/+", {}, "template: level 2: a topic cannot hold +"},
      {"a/x{b}", {}, "template: level 2: a variable must be a whole level"},
      {"a/{b}{c}", {}, "template: level 2: a variable must be a whole level"},
      {"a/{}", {}, "template: level 2: a variable's name"},
      {"a/{b}/{b}", {}, "template: level 3: {b} is there twice"},
      {"a/{b}", {{"c", {}}}, "levels.c: the template has no such variable"},
      {"a/{b}", {{"b", {.pattern = "("}}}, "levels.b: it is not an RE2 pattern"},
      {"a/{b}", {{"b", {.values = {"x/y"}}}}, "levels.b: a level's value cannot hold /"},
      {"a/{b}", {{"b", {.pattern = "x", .type = Type::string}}}, "levels.b: give only one"},
  };
  for (const auto& [text, spaces, expected] : rows) {
    const Result<Template> made = Template::compile(text, spaces, 1);
    ASSERT_FALSE(made) << text;
    EXPECT_THAT(made.error().message, ::testing::StartsWith(expected));
  }
}

// A group around a pattern leaves it to RE2.
TEST(PlainPattern, MatchesAsRe2Does) {
  const std::vector<std::string> pieces{
      "a",    "a",     "b",      "-",       "0",     "\\d",  "\\w",     "\\.",
      "\\$",  "[ab]",  "[a-c0]", "[\\d.-]", "[+-a]", "[a-]", "[\\d-a]", "[^a]",
      "[]a]", ".",     "^",      "$",       "?",     "*",    "+",       "{2}",
      "{0}",  "{0,2}", "{1,}",   "{02}",    "{,2}",  "{31}", "é"};
  const std::vector<std::string> letters{"a", "a", "a", "b", "c", "0", "-", ".", "$", "é", "\n"};
  std::size_t plain = 0;
  std::size_t matched = 0;
  testing::for_each_seed(1500, [&](testing::Random& random) {
    std::string text = random.one_in(3) ? "^" : "";
    for (auto count = random.below(6); count > 0; --count) text += random.pick(pieces);
    if (random.one_in(3)) text += '$';
    const RE2 slow(text, RE2::Quiet);
    const std::optional<PlainPattern> quick = slow.ok() ? PlainPattern::read(text) : std::nullopt;
    if (!quick) return;
    ++plain;
    for (int times = 0; times < 60; ++times) {
      std::string subject;
      for (auto count = random.below(6); count > 0; --count) subject += random.pick(letters);
      ASSERT_EQ(quick->matches_whole(subject), RE2::FullMatch(subject, slow))
          << text << ' ' << subject;
      ASSERT_EQ(quick->occurs_in(subject), RE2::PartialMatch(subject, slow))
          << text << ' ' << subject;
      matched += quick->matches_whole(subject) ? 1 : 0;
    }
  });
  EXPECT_GT(matched, plain);
  for (const std::size_t size : {63, 64}) {
    Result<Pattern> pattern =
        Pattern::compile("a{" + std::to_string(size) + "}", Anchoring::whole, 1);
    EXPECT_TRUE(pattern->matches(std::string(size, 'a'), 0));
    EXPECT_FALSE(pattern->matches(std::string(size - 1, 'a'), 0));
  }
}

TEST(ReasonString, IsAlwaysTextThatAReasonStringMayHold) {
  ReasonString reason;
  reason << Bytes("é\0\n\xC2\x85\xFF\xED\xA0\x80\xEF\xBF\xBF\xC0\xAF😀", 19);
  EXPECT_EQ(reason.text(), "é?????????????😀");
  std::string accents;
  for (int count = 0; count < 200; ++count) accents += "é";
  reason.clear();
  reason.quote(accents) << accents;
  EXPECT_EQ(reason.text(), '"' + accents.substr(0, 48) + "...\"" + accents.substr(0, 146));
}

TEST(SampleTable, KeepsBusyTopicsAndTheRateOfACrowdThatDoesNotFit) {
  testing::for_each_seed(3, [](testing::Random& random) {
    SampleTable table(512, random.next(), {});
    Instant now;
    for (int count = 0; count < 20'000; ++count) {
      now += std::chrono::milliseconds(1);
      const std::string topic = count % 10 == 0  ? "busy"
                                : count % 10 < 4 ? "few/" + std::to_string(count)
                                                 : "many/" + std::to_string(count);
      table.add(topic, "v", false, 1, now);
    }
    const auto rate_of = [&](Bytes prefix, Instant at) {
      std::vector<SampledTopic> found;
      table.report(0, table.places(), prefix, at, {}, found);
      double sum = 0;
      for (const SampledTopic& sample : found) sum += sample.rate;
      return sum;
    };
    EXPECT_NEAR(rate_of("busy", now), 100, 5);
    EXPECT_NEAR(rate_of("few/", now), 300, 100);
    EXPECT_NEAR(rate_of("", now), 1000, 5);
    EXPECT_EQ(rate_of("", now + 2 * SampleTable::kMemory), 0);
  });
}

TEST(Limit, OfASampledTopicsLifeIsFifteenMinutes) {
  SampleTable table(512, 1, {});
  table.add("topic", "v", false, 1, {});
  for (const int seconds : {899, 901}) {
    std::vector<SampledTopic> found;
    table.report(0, table.places(), "", Instant(std::chrono::seconds(seconds)), {}, found);
    EXPECT_EQ(found.size(), seconds < 900 ? 1 : 0);
  }
}

}  // namespace
}  // namespace switchyard::catalog
