// A real folder, through blocking system calls. Any number of threads at once.
#pragma once

#include <filesystem>
#include <memory>

#include "dataplane/base/descriptor.h"
#include "dataplane/io/disk.h"

namespace switchyard::disk {

inline constexpr mode_t kFolderMode = 0700;
inline constexpr mode_t kFileMode = 0600;

// Both create the folder and those above it, durably, if they are missing.
Result<Descriptor> open_directory(const std::filesystem::path& path);
// It holds one descriptor, and each call takes another while it runs.
Result<std::unique_ptr<io::Folder>> open_folder(const std::filesystem::path& path);

}  // namespace switchyard::disk
