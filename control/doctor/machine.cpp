#include "control/doctor/machine.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include <algorithm>
#include <fstream>

#include "control/config/values.h"
#include "dataplane/api/platform.h"

namespace switchyard::doctor {
namespace {

namespace fs = std::filesystem;

// The file never has a name, so nothing is left even after a kill.
Result<Duration> time_syncs(const fs::path& folder) {
  constexpr std::size_t kMostSyncs = 51;
  const Descriptor file(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  if (!file) return system_error("cannot write there", errno);
  const std::string block(4 * kKiB, 'x');
  const SteadyClock clock;
  std::vector<Duration> times;
  for (const Instant end = clock.now() + std::chrono::seconds(1);
       times.size() < 3 || (times.size() < kMostSyncs && clock.now() < end);) {
    const Instant start = clock.now();
    if (pwrite(file.get(), block.data(), block.size(), 0) < 0 || fdatasync(file.get()) != 0)
      return system_error("cannot write there", errno);
    times.push_back(clock.now() - start);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

Disk examine_disk(const fs::path& data_folder) {
  std::error_code unknown;
  fs::path folder = fs::absolute(data_folder, unknown).lexically_normal();
  while (!fs::is_directory(folder, unknown) && folder.has_relative_path())
    folder = folder.parent_path();
  struct statfs system {};
  statfs(folder.c_str(), &system);
  return {folder.string(), system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC,
          system.f_bavail * static_cast<std::uint64_t>(system.f_bsize), time_syncs(folder)};
}

}  // namespace

Machine Machine::examine(const fs::path& data_folder) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return {.allowed_cpus = switchyard::allowed_cpus(),
          .io_uring = probe_io_uring(),
          .most_descriptors = descriptors.rlim_max,
          .disk = examine_disk(data_folder)};
}

std::string Machine::line(const std::string& path) const {
  std::string text;
  std::ifstream file(root / path);
  std::getline(file, text);
  return text;
}

std::optional<std::int64_t> Machine::number(const std::string& path) const {
  std::int64_t value = 0;
  std::ifstream file(root / path);
  return file >> value ? std::optional(value) : std::nullopt;
}

std::vector<unsigned> Machine::cpus(const std::string& path) const {
  Result<std::vector<unsigned>> list = parse_cpu_list(line(path));
  return list ? std::move(*list) : std::vector<unsigned>();
}

std::vector<std::string> Machine::names(const std::string& path) const {
  std::vector<std::string> found;
  std::error_code missing;
  for (fs::directory_iterator each(root / path, missing), end; !missing && each != end;
       each.increment(missing))
    found.push_back(each->path().filename().string());
  std::ranges::sort(found);
  return found;
}

std::string Machine::link(const std::string& path) const {
  std::error_code missing;
  return fs::read_symlink(root / path, missing).filename().string();
}

}  // namespace switchyard::doctor
