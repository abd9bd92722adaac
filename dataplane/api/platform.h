// What this machine, and the container around the process, allow. Any thread.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include "dataplane/base/result.h"

namespace switchyard {

// The CPUs that the calling thread may run on, in order.
std::vector<unsigned> allowed_cpus();

// Keeps the calling thread, and those that it starts, on `cpus`.
Result<> pin_thread(std::span<const unsigned> cpus);

// Asks that the calling thread run as soon as it wakes, even on a CPU that another program is
// using. It gets no larger share of that CPU. Kernels before Linux 6.12 ignore this.
void prefer_prompt_wakeups();

// The machine's memory, or the lowest limit of this process's cgroup and those above it.
std::size_t allowed_memory_bytes(const std::filesystem::path& root = "/");

// Whether this process could run the io_uring back end. The error says why not.
Result<> probe_io_uring();

}  // namespace switchyard
