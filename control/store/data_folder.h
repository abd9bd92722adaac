// The broker's data folder, which one broker at a time may hold.
#pragma once

#include <filesystem>
#include <string>

#include "dataplane/api/settings.h"

namespace switchyard {

class DataFolder {
 public:
  static constexpr const char* kToken = "admin.token";
  static constexpr const char* kDatabase = "control.db";
  static constexpr const char* kLog = "log";
  static constexpr const char* kIdentity = "node.json";  // Only a cluster's node has it.
  static constexpr const char* kRepaired = "repaired";   // Its replicas may differ from the others.
  static constexpr const char* kManifest = "backup.json";   // Only a backup has it.
  static constexpr const char* kUnfinished = "unfinished";  // While a backup or restore fills it.

  // For tools. None of these changes anything.
  static Result<Descriptor> lock(const std::filesystem::path& path);
  static bool is_held(const std::filesystem::path& path);
  static Result<> check_finished(const std::filesystem::path& path);
  // Nor may it be a backup, which would be spoilt.
  static Result<> check_usable(const std::filesystem::path& path);

  // Makes the folder and its admin token if they are missing. The lock ends with the process.
  static Result<DataFolder> open(const std::filesystem::path& path);

  // It gets its name only when it is whole and on disk. Only the owner may read it.
  static Result<> write_file(const std::filesystem::path& path, std::string_view text);

  const std::string& admin_token() const { return admin_token_; }

 private:
  DataFolder() = default;

  Descriptor lock_;
  std::string admin_token_;
};

}  // namespace switchyard
