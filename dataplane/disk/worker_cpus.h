// Where the threads that wait on the disk for a shard may run. That shard's thread only.
#pragma once

#include <sched.h>
#include <unistd.h>

namespace switchyard::disk {

// The shard's own CPU, and those of the process's first thread, which are the control plane's.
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
