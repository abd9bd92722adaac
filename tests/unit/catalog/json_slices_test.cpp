// A large text is parsed in slices.
#include <gtest/gtest.h>

#include "dataplane/json/json.h"
#include "tests/support/compiled_schema.h"

namespace switchyard::json {
namespace {

TEST(JsonSlices, GiveTheWholeIndexOrTheFault) {
  const std::string items = "[" + testing::numbered_list(70'000, "[@]");
  JsonParser parser;
  Json json;
  std::size_t effort = 0;
  // One that is given up leaves nothing behind.
  ASSERT_FALSE(parser.begin(items, json, effort));
  ASSERT_TRUE(parser.is_paused());

  const std::string text = items + "]";
  std::size_t slices = 1;
  ASSERT_FALSE(parser.begin(text, json, effort));
  for (; parser.is_paused(); ++slices) ASSERT_FALSE(parser.resume(effort));
  EXPECT_EQ(slices, 3);
  EXPECT_EQ(json.root().raw().size(), text.size());
  EXPECT_EQ(json.root().element(69'999, effort).raw(), "[69999]");

  EXPECT_EQ(parser.parse(items, json, effort), Fault::bad_grammar);
  EXPECT_EQ(parser.failed_at(), items.size());
  EXPECT_FALSE(parser.is_paused());
}

}  // namespace
}  // namespace switchyard::json
