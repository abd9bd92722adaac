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

// The machine's memory, or the lowest limit of this process's cgroup and those above it.
std::size_t allowed_memory_bytes(const std::filesystem::path& root = "/");

}  // namespace switchyard
