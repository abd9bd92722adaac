#include "matcher/spaces.h"

#include <gtest/gtest.h>

namespace switchyard::matcher {
namespace {

TEST(StraySpaces, AreFoundAtTheEndsOfLevelsUnlessEscaped) {
  // The filter, the column of the first or 0, and the filter without them.
  const std::tuple<std::string, std::size_t, std::string> rows[] = {
      {"logistics/*/crew/> ", 19, "logistics/*/crew/>"},
      {" a/b", 1, "a/b"},
      {"a /\t b", 2, "a/b"},
      {"a/ /b", 3, "a//b"},
      {"! a", 2, "!a"},
      {"a/>\r\n", 4, "a/>"},
      {"a/>\u00A0", 4, "a/>"},
      {"\uFEFFa/b\u200B", 1, "a/b"},
      {"a\\  ", 4, "a\\ "},
      {"a\\\\ ", 4, "a\\\\"},
      {"living room/lamp", 0, "living room/lamp"},
      {"\\ a/b\\ ", 0, "\\ a/b\\ "},
      {"a\\\u00A0", 0, "a\\\u00A0"},
      {"a! b/à", 0, "a! b/à"},
  };
  for (const auto& [text, column, trimmed] : rows) {
    EXPECT_EQ(find_stray_space(text).value_or(FilterError{}).column, column) << text;
    EXPECT_EQ(without_stray_spaces(text), trimmed);
    const std::string escaped = with_stray_spaces_escaped(text);
    EXPECT_FALSE(find_stray_space(escaped)) << escaped;
    Filter one;
    Filter other;
    ASSERT_FALSE(one.parse(text, Dialect::smart) || other.parse(escaped, Dialect::smart));
    EXPECT_EQ(one.key().bytes, other.key().bytes);
  }
}

}  // namespace
}  // namespace switchyard::matcher
