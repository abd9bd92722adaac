#include "dataplane/stream/attribute_filter.h"

#include <gmock/gmock.h>

#include "dataplane/mqtt/properties.h"

namespace switchyard::stream {
namespace {

TEST(AttributeFilter, GivesEachFormOfTheLanguageItsMeaning) {
  mqtt::Writer properties;
  properties.u8(mqtt::PropertyId::content_type).counted("absent");
  for (const auto& [name, value] : {std::pair{"action", "overheated"},
                                    {"blank", ""},
                                    {"iana.org/tag", "a\"\\\n"},
                                    {"my-key_2", "é€😀"},
                                    {"action", "second"}})
    properties.u8(mqtt::PropertyId::user_property).counted(name).counted(value);
  const std::pair<const char*, bool> rows[] = {
      {"attributes:action", true},
      {"attributes:blank", true},
      {"attributes:absent", false},
      {"attributes:Action", false},
      {R"(attributes.action = "overheated")", true},
      {R"(attributes.action="over")", false},
      {R"(attributes.action = "second")", false},
      {R"(attributes.blank = "")", true},
      {R"(attributes.absent = "")", false},
      {R"(attributes.action != "overheated")", false},
      {R"(attributes.action != "x")", true},
      {R"(attributes.absent != "x")", true},
      {R"(hasPrefix(attributes.action, "over"))", true},
      {R"(hasPrefix(attributes.action, "heated"))", false},
      {R"(hasPrefix(attributes.absent, ""))", false},
      {"NOT attributes:action", false},
      {"-attributes:absent", true},
      {"NOT -attributes:action", true},
      {R"(NOT attributes.absent != "x")", false},
      {"attributes:action AND attributes:blank AND attributes:absent", false},
      {"attributes:action AND -attributes:absent", true},
      {"attributes:absent OR attributes:other OR attributes:blank", true},
      {"NOT attributes:action OR attributes:blank", true},
      {"NOT(attributes:action OR attributes:absent)", false},
      {"-(attributes:action AND attributes:absent)", true},
      {"attributes:absent AND (attributes:absent OR attributes:action)", false},
      {"\t((attributes:absent AND attributes:absent))\nOR attributes:action ", true},
      {R"(attributes:"iana.org/tag")", true},
      {R"(attributes."iana.org/tag" = "a\"\\\n")", true},
      {R"(attributes.my-key_2 = "\xe9\u20AC\U0001F600")", true},
      {R"(hasPrefix(attributes."my-key_2", "\351€"))", true},
  };
  for (const auto& [text, matches] : rows) {
    const auto parsed = AttributeFilter::parse(text);
    ASSERT_EQ(parsed.index(), 0) << text << ": " << std::get<1>(parsed).message;
    EXPECT_EQ(std::get<0>(parsed).matches(properties.bytes()), matches) << text;
  }
}

TEST(AttributeFilter, NamesEachErrorAndItsColumn) {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '(') + "attributes:a" + std::string(depth, ')');
  };
  const std::string longest = "attributes:" + std::string(AttributeFilter::kLongest - 11, 'a');
  EXPECT_EQ(AttributeFilter::parse(nested(AttributeFilter::kDeepest)).index(), 0);
  EXPECT_EQ(AttributeFilter::parse(longest).index(), 0);
  const std::tuple<std::string, std::size_t, const char*> rows[] = {
      {"", 1, "expected attributes"},
      {"data = \"x\"", 1, "expected attributes"},
      {"attributes", 11, "':' or '.'"},
      {"attributes:", 12, "a key"},
      {"attributes.a", 13, "'=' or '!='"},
      {"attributes.a = b", 16, "double quotes"},
      {"attributes.a = \"b", 16, "never closed"},
      {"attributes:a AND attributes:b OR attributes:c", 31, "needs parentheses"},
      {"attributes:a and attributes:b", 14, "capitals"},
      {"attributes:a attributes:b", 14, "AND, OR or the end"},
      {"attributes:a AND", 17, "expected attributes"},
      {"(attributes:a", 14, "')'"},
      {"attributes:a)", 13, "closes nothing"},
      {"hasPrefix(a, \"b\")", 11, "attributes.KEY"},
      {"hasPrefix(attributes.a \"b\")", 24, "','"},
      {R"(attributes:"\q")", 13, "unknown escape"},
      {R"(attributes:"\)", 13, "unknown escape"},
      {R"(attributes:"\u12")", 13, "4 digits"},
      {R"(attributes:"\U00110000")", 13, "Unicode"},
      {R"(attributes:"\ud800")", 12, "not UTF-8"},
      {R"(attributes:"\000")", 12, "NUL"},
      {nested(AttributeFilter::kDeepest + 1), 33, "32 deep"},
      {longest + "a", 4097, "4096 bytes"},
  };
  for (const auto& [text, column, message] : rows) {
    const auto parsed = AttributeFilter::parse(text);
    ASSERT_EQ(parsed.index(), 1) << text;
    EXPECT_EQ(std::get<1>(parsed).column, column) << text;
    EXPECT_THAT(std::get<1>(parsed).message, ::testing::HasSubstr(message)) << text;
  }
}

}  // namespace
}  // namespace switchyard::stream
