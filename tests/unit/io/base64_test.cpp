#include "dataplane/base/base64.h"

#include <gtest/gtest.h>

namespace switchyard {
namespace {

TEST(Base64, ReadsWhatItWritesWithOrWithoutPadding) {
  const std::pair<std::string, std::string> cases[] = {
      {"", ""},        {"f", "Zg=="},        {"fo", "Zm8="},
      {"foo", "Zm9v"}, {"foob", "Zm9vYg=="}, {std::string("\xFB\xFF\0\0", 4), "+/8AAA=="}};
  for (const auto& [bytes, text] : cases) {
    EXPECT_EQ(to_base64(bytes), text);
    EXPECT_EQ(from_base64(text), bytes);
    EXPECT_EQ(from_base64(text.substr(0, text.find('='))), bytes);
  }
}

TEST(Base64, RefusesWhiteSpaceAndMisplacedPadding) {
  for (const char* text : {"Z", "Zg=", "Z===", "====", "Zg==Zg==", "Z=g=", " Zm8", "Zm9v\n\n\n\n",
                           "Zm9v----", "Zm_v", "Zm9\xE9"})
    EXPECT_FALSE(from_base64(text)) << text;
}

}  // namespace
}  // namespace switchyard
