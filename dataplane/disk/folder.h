// A real folder, through blocking system calls, and the CPUs that make them. Any number of threads.
#pragma once

#include <sched.h>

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

// Where the threads that wait on the disk for the calling shard may run: on the shard's own CPU,
// and those of the process's first thread, which are the control plane's.
// Left alone, a thread would inherit only the former, and io_uring's would ignore `taskset`.
inline cpu_set_t worker_cpus() {
  cpu_set_t own{};
  cpu_set_t all{};
  sched_getaffinity(0, sizeof own, &own);
  sched_getaffinity(getpid(), sizeof all, &all);
  CPU_OR(&all, &all, &own);
  return all;
}

}  // namespace switchyard::disk
