#include "matcher/filter.h"

#include "dataplane/session/wire_filter.h"
#include "matcher/matcher.h"
#include "matcher/scan.h"
#include "tests/support/naive_filter.h"

namespace switchyard::testing {
namespace {

using matcher::Dialect;

TEST(Filter, MatchesAsItsDialectSays) {
  struct Row {
    const char* filter;
    Dialect dialect;
    std::vector<std::string_view> matched;
    std::vector<std::string_view> missed;
  };
  const Row rows[] = {
      {"ship/*/rotterdam",
       Dialect::smart,
       {"ship/docked/rotterdam", "ship//rotterdam"},
       {"ship/rotterdam"}},
      {"ship/#", Dialect::mqtt, {"ship", "ship/", "ship/a/b"}, {"shipyard"}},
      {"ship/>", Dialect::smart, {"ship/a", "ship/a/b", "ship/"}, {"ship"}},
      {"ship/nl*", Dialect::smart, {"ship/nl", "ship/nl42"}, {"ship/nl42/a", "ship/n"}},
      {"prod.crew.*", Dialect::smart, {"prod.crew.hired"}, {"prod.crew"}},
      {"a/b*c", Dialect::smart, {"a/b*c"}, {"a/bxc", "a/bc"}},
      {"a/>/c", Dialect::smart, {"a/>/c"}, {"a/b/c"}},
      {"a>", Dialect::smart, {"a>"}, {"ab", "a/b"}},
      {"a/!b", Dialect::smart, {"a/!b"}, {"a/b"}},
      {R"(\!a/\*/\>)", Dialect::smart, {"!a/*/>"}, {"!a/b/>", "!a/*/c"}},
      {R"(a\\/b\**)", Dialect::smart, {R"(a\/b*)", R"(a\/b*c)"}, {R"(a\/bc)"}},
      {R"(a\/b)", Dialect::smart, {}, {"a/b", R"(a\/b)"}},
      {R"(!a/*/\>)", Dialect::mqtt, {R"(!a/*/\>)"}, {"!a/b/>", "a/*/>"}},
      {"+/+", Dialect::mqtt, {"/", "a/b", "a/$b"}, {"a", "$a/b"}},
      {"#", Dialect::mqtt, {"a", "/"}, {"$SYS/a", "$"}},
      {">", Dialect::smart, {"a", "a/b"}, {"$SYS"}},
      {"$S*/a", Dialect::smart, {}, {"$SYS/a"}},
      {"$SYS/#", Dialect::mqtt, {"$SYS", "$SYS/a"}, {"$SYSTEM"}},
      {"Ship", Dialect::mqtt, {"Ship"}, {"ship", "Ship/", "/Ship"}},
  };
  for (const Row& row : rows) {
    const matcher::Filter filter = compiled(row.filter, row.dialect);
    matcher::Trie trie(1);
    trie.insert(filter.key(), 1);
    matcher::Matcher reader(trie, 0);
    for (const bool expected : {true, false}) {
      for (const std::string_view topic : expected ? row.matched : row.missed) {
        reader.match({&topic, 1});
        EXPECT_EQ(reader.values(0).size(), expected) << row.filter << " on " << topic;
        EXPECT_EQ(matcher::matches(filter.key(), topic), expected) << row.filter << " on " << topic;
      }
    }
  }
}

TEST(Filter, AnErrorGivesItsColumn) {
  const std::pair<std::string_view, std::size_t> rows[] = {
      {"", 1},   {"!", 2},    {"a/#/b", 3}, {"a#", 2},      {"a/b+", 4},
      {"+a", 1}, {"ab\\", 3}, {"a\xFF", 2}, {{"a\0", 2}, 2}};
  for (const auto& [text, column] : rows) {
    const auto error = matcher::Filter().parse(text, Dialect::smart);
    ASSERT_TRUE(error) << text;
    EXPECT_EQ(error->column, column) << text;
  }
}

TEST(WireFilter, HasOneNameOnEveryListener) {
  const std::pair<const char*, const char*> rows[] = {{"a/+", "a/+"},
                                                      {"a/*", "$smart/a/*"},
                                                      {"$smart/a/*", "$smart/a/*"},
                                                      {"!a", "$smart/!a"},
                                                      {"$share/g/a/>", "$share/g/$smart/a/>"},
                                                      {"$share/g/a/#", "$share/g/a/#"}};
  for (const auto& [text, name] : rows) {
    WireFilter parsed;
    ASSERT_EQ(parsed.parse(text, Dialect::smart), nullptr);
    EXPECT_EQ(parsed.name(), name);
  }
}

}  // namespace
}  // namespace switchyard::testing
