// The automata of patterns, against RE2 itself.
#include "dataplane/catalog/pattern/pattern.h"

#include <gmock/gmock.h>
#include <re2/re2.h>

#include "dataplane/catalog/template.h"
#include "tests/support/seeds.h"

namespace switchyard::catalog {
namespace {

// Some are not valid, and some are syntax that only RE2 runs.
std::string random_pattern(testing::Random& random, std::size_t depth) {
  // clang-format off
  static const std::vector<std::string> atoms{
      "a", "a", "b", "é", "😀", ".", "^", "$", "\\d", "\\W", "\\s", "\\.", "\\n", "\\x61", "\\xe9",
      "\\x{1F600}", "[ab]", "[^a]", "[]a]", "[^]a]", "[a-é]", "[\\]é-ê]", "[^\\x{e9}-\\x{2028}]",
      "\\pL", "[\\p{Greek}0]", "]", "}", "{", "\\b", "[[:digit:]]", "(?i)A", "\\141", ""};
  static const std::vector<std::string> repeats{
      "", "", "", "", "", "?", "*", "+", "*?", "{2}", "{0}", "{0,2}", "{1,3}?", "{2,}", "{02}", "{,2}"};
  // clang-format on
  static const std::vector<std::string> openings{"(", "(?:", "(?P<n>"};
  std::string text;
  for (auto count = random.between(1, 3); count > 0; --count) {
    text += depth > 0 && random.one_in(3)
                ? random.pick(openings) + random_pattern(random, depth - 1) + ")"
                : random.pick(atoms);
    text += random.pick(repeats);
    if (random.one_in(6)) text += '|';
  }
  return text;
}

TEST(Pattern, MatchesAsRe2Does) {
  const std::vector<std::string> letters{"a", "a", "a", "b", "0", " ", ".", "]", "\n",
                                         "è", "é", "ê", "ë", "β", "€", "😀", "😁"};
  std::size_t without_re2 = 0;
  std::size_t answers[2] = {};
  testing::for_each_seed(500, [&](testing::Random& random) {
    const std::string text = random_pattern(random, 2);
    const RE2 oracle(text, RE2::Quiet);
    const bool is_whole = random.one_in(2);
    Result<Pattern> pattern =
        Pattern::compile(text, is_whole ? Anchoring::whole : Anchoring::anywhere, 1);
    if (!pattern || !oracle.ok()) return;
    if (pattern->re2_steps_of_a_byte() == 0) ++without_re2;
    for (int times = 0; times < 60; ++times) {
      std::string subject;
      for (auto count = random.below(6); count > 0; --count) subject += random.pick(letters);
      const bool matches =
          is_whole ? RE2::FullMatch(subject, oracle) : RE2::PartialMatch(subject, oracle);
      ASSERT_EQ(pattern->matches(subject, 0), matches) << text << " on " << subject;
      ++answers[matches];
    }
  });
  EXPECT_GT(without_re2 * 60, (answers[0] + answers[1]) / 3);
  EXPECT_GT(std::min(answers[0], answers[1]), (answers[0] + answers[1]) / 5);
}

TEST(Pattern, TheUsualOnesCostTheSameForEveryText) {
  for (const char* text :
       {R"([a-z0-9]{1,64}@[a-z]{1,255}\.com)", "^.{1,1000}$", R"(^(\d{1,3}\.){3}\d{1,3}$)",
        "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$", R"(^\p{L}+$)"}) {
    EXPECT_EQ(Pattern::compile(text, Anchoring::anywhere, 1)->steps_of(std::string(1000, 'a')), 501)
        << text;
  }
  EXPECT_GT(
      Pattern::compile("a[ab]{70}c", Anchoring::anywhere, 1)->steps_of(std::string(1000, 'a')),
      70'000);
}

TEST(TopicTemplate, RefusesATopicThatItsPatternsWouldTakeTooLongOver) {
  Result<Template> made =
      Template::compile("e/{id}/{note}", {{"id", {.pattern = "[ab]*a[ab]{70}c"}}}, 1);
  const std::string id = std::string(71, 'a') + "c";
  EXPECT_TRUE(made->accepts("e/" + id + "/" + std::string(60'000, 'x'), 0));
  const std::string costly = "e/" + std::string(60'000, 'b') + id + "/x";
  EXPECT_FALSE(made->accepts(costly, 0));
  ReasonString reason;
  made->explain(costly, 0, reason);
  EXPECT_THAT(std::string(reason.text()), ::testing::HasSubstr("too costly to check"));
}

}  // namespace
}  // namespace switchyard::catalog
