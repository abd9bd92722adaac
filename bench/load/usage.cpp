#include "bench/load/usage.h"

#include <fmt/core.h>

#include <cerrno>
#include <ctime>
#include <fstream>
#include <optional>

#include "dataplane/base/bytes.h"

namespace switchyard::bench {
namespace {

// The size that follows `key` in one of the process's files under /proc.
std::optional<std::int64_t> bytes_in(pid_t process, std::string_view file, std::string_view key) {
  std::ifstream words(fmt::format("/proc/{}/{}", process, file));
  std::int64_t kibibytes = 0;
  for (std::string word; words >> word;) {
    if (word == key && words >> kibibytes) return kibibytes * std::int64_t{kKiB};
  }
  return std::nullopt;
}

Result<Usage> usage_of_one(pid_t process) {
  const std::string action = fmt::format("cannot measure process {}", process);
  clockid_t clock{};
  if (const int failure = clock_getcpuclockid(process, &clock))
    return system_error(action, failure);
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return system_error(action, errno);

  // The first is exact, but only the process's owner may read it.
  std::optional<std::int64_t> resident = bytes_in(process, "smaps_rollup", "Rss:");
  if (!resident) resident = bytes_in(process, "status", "VmRSS:");
  if (!resident) return Error{action + ": /proc does not give its resident set"};
  return Usage{std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec), *resident};
}

}  // namespace

Result<Usage> usage_of(const std::vector<pid_t>& processes) {
  Usage sum;
  for (const pid_t process : processes) {
    Result<Usage> usage = usage_of_one(process);
    if (!usage) return usage;
    sum.cpu_time += usage->cpu_time;
    sum.resident_bytes += usage->resident_bytes;
  }
  return sum;
}

}  // namespace switchyard::bench
