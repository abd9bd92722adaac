#include "control/common/whole_file.h"

#include <gtest/gtest.h>

#include "dataplane/base/bytes.h"
#include "tests/unit/scratch_folder.h"

namespace switchyard {
namespace {

TEST(WholeFile, IsReadUpToItsLimit) {
  const ScratchFolder folder;
  for (const std::string& text : {std::string(), std::string(kMiB, '\0')})
    EXPECT_TRUE(*read_whole_file(folder.write("file", text), 1) == text);
}

TEST(WholeFile, AnErrorNamesThePathAndTheCause) {
  const ScratchFolder folder;
  const std::string large = folder.write("large", std::string(kMiB + 1, 'a'));
  const std::pair<std::string, std::string> rows[] = {
      {large, large + ": the file is larger than 1 MiB"},
      {folder / "none", "cannot read " + folder / "none" + ": No such file or directory"},
      {folder / "", "cannot read " + folder / "" + ": Is a directory"},
  };
  for (const auto& [path, message] : rows)
    EXPECT_EQ(read_whole_file(path, 1).error().message, message);
}

}  // namespace
}  // namespace switchyard
