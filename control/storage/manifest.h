// backup.json: the files of a backup, each with its size and hash. Any thread. Failures are thrown.
#pragma once

#include "control/storage/progress.h"

namespace switchyard::storage {

struct Manifest {
  struct File {
    std::string name;  // Within the data folder.
    std::uint64_t size = 0;
    std::uint64_t hash = 0;

    bool operator==(const File&) const = default;
  };

  static Manifest read(const std::filesystem::path& backup);
  std::string text() const;
  std::uint64_t bytes() const;

  std::string time;  // Of the state that it holds.
  std::vector<File> files;
};

// Gives `visit` the first `size` bytes of a file a block at a time, and describes those that were
// there.
Manifest::File read_blocks(io::Folder& folder, const std::string& name, std::uint64_t size,
                           const std::function<void(std::uint64_t offset, Bytes block)>& visit);

}  // namespace switchyard::storage
