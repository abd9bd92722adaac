#include "dataplane/api/platform.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <string>

#include "dataplane/uring/queues.h"

namespace switchyard {

std::vector<unsigned> allowed_cpus() {
  cpu_set_t set;
  CPU_ZERO(&set);
  sched_getaffinity(0, sizeof set, &set);
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

Result<> pin_thread(std::span<const unsigned> cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const unsigned cpu : cpus) CPU_SET(cpu, &set);
  if (sched_setaffinity(0, sizeof set, &set) == 0) return {};
  return system_error("cannot pin a thread to CPU " + std::to_string(cpus.front()), errno);
}

// A thread with a shorter time slice than the running one preempts it.
void prefer_prompt_wakeups() {
  // The first version of struct sched_attr, which glibc 2.36 does not declare.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime_ns, deadline_ns, period_ns;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
      attributes.policy != SCHED_OTHER)
    return;
  attributes.runtime_ns = 200'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

std::size_t allowed_memory_bytes(const std::filesystem::path& root) {
  auto allowed = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  std::ifstream memberships(root / "proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH, and cgroup v2's has no controllers.
  for (std::string line; std::getline(memberships, line);) {
    const std::size_t path_start = line.find(":/");
    const bool unified = line.starts_with("0::");
    if (path_start == std::string::npos || !(unified || line.find(":memory:") != std::string::npos))
      continue;
    const std::filesystem::path mount = root / (unified ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
    for (std::filesystem::path group = line.substr(path_start + 2);; group = group.parent_path()) {
      std::ifstream file(mount / group / (unified ? "memory.max" : "memory.limit_in_bytes"));
      if (std::size_t limit = 0; file >> limit) allowed = std::min(allowed, limit);
      if (!group.has_relative_path()) break;
    }
  }
  return allowed;
}

Result<> probe_io_uring() { return uring::Queues().open(uring::BufferUse::packed); }

}  // namespace switchyard
