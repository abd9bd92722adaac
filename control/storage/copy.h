// A data folder that is being copied: a backup, or what is restored from one. Until it is finished
// it holds a marker, which makes every command refuse it. One thread. Failures are thrown.
#pragma once

#include "control/storage/manifest.h"

namespace switchyard::storage {

class Copy {
 public:
  // `to` must be missing or empty, and outside `from`.
  Copy(const std::filesystem::path& from, const std::filesystem::path& to);

  // `is_open`: this process has the database open.
  void add_database(bool is_open);
  void add_token();
  void add_text(const std::string& name, Bytes text);
  // The first `size` bytes of each. They are compared with their hashes if `has_hashes`.
  void add_files(const std::vector<Manifest::File>& files, bool has_hashes,
                 const OnProgress& progress);

  // These verify it first.
  Manifest finish_backup(WallTime time, const OnProgress& progress);
  void finish_restore(const OnProgress& progress);

 private:
  void write(const std::string& name, std::uint64_t offset, Bytes bytes);
  void sync(const std::string& name);
  void sync_and_verify(const OnProgress& progress);
  void remove_marker();

  std::filesystem::path from_path_;
  std::filesystem::path to_path_;
  Descriptor lock_;
  std::unique_ptr<io::Folder> from_;
  std::unique_ptr<io::Folder> to_;
  std::unique_ptr<io::Folder> to_log_;
  Manifest manifest_;
};

// Such as log/journal-1-0-0.log.
std::string in_log(const std::string& file);

// Both take the locks of both folders.
Manifest back_up_stopped(const std::filesystem::path& data, const std::filesystem::path& to,
                         const OnProgress& progress);
Manifest restore(const std::filesystem::path& backup, const std::filesystem::path& data,
                 const OnProgress& progress);

}  // namespace switchyard::storage
