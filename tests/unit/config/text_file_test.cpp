#include "control/common/text_file.h"

#include <gtest/gtest.h>

#include "control/common/json.h"
#include "tests/unit/scratch_folder.h"

namespace switchyard {
namespace {

TEST(TextFile, LosesItsByteOrderMarkAndNothingElse) {
  const ScratchFolder folder;
  for (const std::string text : {"", " caf\u00E9\r\n", "a\uFEFF"}) {
    EXPECT_EQ(*read_text_file(folder.write("file", text), 1), text);
    EXPECT_EQ(*read_text_file(folder.write("file", "\uFEFF" + text), 1), text);
  }
}

TEST(TextFile, ADashIsAFileName) {
  const Result<std::string> text = read_text_file("-", 1);
  ASSERT_FALSE(text);
  EXPECT_EQ(text.error().message, "cannot read -: No such file or directory");
}

TEST(TextFile, AnErrorNamesThePathAndTheLine) {
  const ScratchFolder folder;
  const std::string not_utf8 = ": this is not text in UTF-8; save the file as that";
  const std::pair<std::string, std::string> rows[] = {
      {"\xFF\xFE", "1: the file is UTF-16; save it as UTF-8"},
      {"\xFE\xFF", "1: the file is UTF-16; save it as UTF-8"},
      {std::string("a\0", 2), "1" + not_utf8},
      {"a\n\ncaf\xE9", "3" + not_utf8},
      {"a\r\nb\r\xC3\n\xA9", "3" + not_utf8},
      {"\xED\xA0\x80", "1" + not_utf8},
  };
  for (const auto& [bytes, message] : rows) {
    const std::string path = folder.write("file", bytes);
    EXPECT_EQ(read_text_file(path, 1).error().message, folder / "file" + ':' + message);
  }
}

TEST(TextFile, ASecretMayBeAnyBytesButATokenIsOneWord) {
  EXPECT_EQ(secret_in("\xFF\xFE a\x80\r\n"), "\xFF\xFE a\x80");
  EXPECT_EQ(token_in("\uFEFF word \r\n"), "word");
  for (const char* bytes : {"", " \n", "two words", "caf\u00E9"})
    EXPECT_EQ(token_in(bytes), std::nullopt) << bytes;
}

TEST(JsonText, ReplacesOnlyTheBytesThatAreNotUtf8) {
  EXPECT_EQ(Json("\u00E9\xC3\"\x80\U0001F600\xF0\x9F").dump(),
            "\"\u00E9\uFFFD\\\"\uFFFD\U0001F600\uFFFD\uFFFD\"");
}

TEST(JsonText, KeepsTheOrderOfMembersUnlessItIsSorted) {
  Json value;
  value.at_path("/b/c").push_back(0.5);
  value["a"] = Json::Object();
  EXPECT_EQ(value.dump(), R"({"b":{"c":[0.5]},"a":{}})");
  EXPECT_EQ(value.dump_sorted(), R"({"a":{},"b":{"c":[0.5]}})");
  EXPECT_EQ(value["b"].dump_sorted(2), "{\n  \"c\": [\n    0.5\n  ]\n}");
}

}  // namespace
}  // namespace switchyard
