// The index of a large JSON text.
#include <gtest/gtest.h>

#include "dataplane/json/json.h"
#include "tests/support/compiled_schema.h"

namespace switchyard::json {
namespace {

TEST(JsonIndex, OfALargeTextIsWholeOrNamesTheFault) {
  const std::string items = "[" + testing::numbered_list(70'000, "[@]");
  JsonParser parser;
  Json json;
  std::size_t effort = 0;

  const std::string text = items + "]";
  ASSERT_FALSE(parser.parse(text, json, effort));
  EXPECT_EQ(json.root().raw().size(), text.size());
  EXPECT_EQ(json.root().element(69'999, effort).raw(), "[69999]");

  EXPECT_EQ(parser.parse(items, json, effort), Fault::bad_grammar);
  EXPECT_EQ(parser.failed_at(), items.size());
}

}  // namespace
}  // namespace switchyard::json
