// A shard's disk where there is no io_uring: worker threads make the blocking calls.
#pragma once

#include <filesystem>
#include <memory>

#include "dataplane/base/doorbell.h"
#include "dataplane/io/disk.h"

namespace switchyard::disk {

// With more jobs than this in progress, the rest wait their turn.
inline constexpr std::size_t kWorkerThreads = 8;
inline constexpr std::size_t kThreadDiskDescriptors = 1 + kWorkerThreads;

// Call it on the shard's thread. `doorbell` must outlive the disk.
Result<std::unique_ptr<io::Disk>> make_thread_disk(const std::filesystem::path& path,
                                                   Doorbell& doorbell);

}  // namespace switchyard::disk
