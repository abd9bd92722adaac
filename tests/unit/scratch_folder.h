// A folder that lasts as long as one test.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "dataplane/base/assert.h"

namespace switchyard {

class ScratchFolder {
 public:
  ScratchFolder() { SWITCHYARD_ASSERT(mkdtemp(path_.data()) != nullptr); }
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ + '/' + name; }
  // Gives the file's path.
  std::string write(const std::string& name, std::string_view text) const {
    std::ofstream(*this / name) << text;
    return *this / name;
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "switchyard-XXXXXX";
};

}  // namespace switchyard
