// The broker's data folder, which one broker at a time may hold.
#pragma once

#include <filesystem>
#include <string>

#include "dataplane/api/settings.h"

namespace switchyard {

class DataFolder {
 public:
  // Makes the folder and its admin token if they are missing. The lock ends with the process.
  static Result<DataFolder> open(const std::filesystem::path& path);

  const std::string& admin_token() const { return admin_token_; }

 private:
  DataFolder() = default;

  Descriptor lock_;
  std::string admin_token_;
};

}  // namespace switchyard
