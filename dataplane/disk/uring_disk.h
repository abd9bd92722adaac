// A shard's disk on an io_uring of its own, whose requests all run on the kernel's worker threads.
#pragma once

#include <filesystem>
#include <memory>

#include "dataplane/base/doorbell.h"
#include "dataplane/io/disk.h"

namespace switchyard::disk {

inline constexpr std::size_t kUringDiskDescriptors = 2;  // The ring and the folder.

// Call it on the shard's thread. Files stay open between jobs, so one that this disk has used must
// be removed through this disk. A job that the kernel had no thread for fails with EAGAIN.
Result<std::unique_ptr<io::Disk>> make_uring_disk(const std::filesystem::path& path,
                                                  Doorbell& doorbell);

}  // namespace switchyard::disk
