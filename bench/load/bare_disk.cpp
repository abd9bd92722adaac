#include "bench/load/bare_disk.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>

#include "bench/workload/payload.h"

namespace switchyard::bench {
namespace {

constexpr std::size_t kMostBytesASync = 1024 * kMiB;

int append_and_sync(const Descriptor& file, Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0) return errno;
    bytes.remove_prefix(written);
  }
  return fdatasync(file.get()) == 0 ? 0 : errno;
}

}  // namespace

Result<Report> run_on_bare_disk(const Workload& workload, const Options& options) {
  const std::size_t messages = workload.publishers * workload.window_messages;
  if (messages * workload.payload_bytes > kMostBytesASync)
    return Error{"the windows hold more than 1 GiB; lower --window or --payload-bytes"};
  std::string bytes(messages * workload.payload_bytes, '\0');
  write_payload(bytes.data(), bytes.size(), {});

  const std::string action = "cannot write a file in " + *options.bare_disk;
  std::string path = *options.bare_disk + "/switchyard-bench-XXXXXX";
  const Descriptor file(mkstemp(path.data()));
  if (!file) return system_error(action, errno);

  const SteadyClock clock;
  Report report{workload, kBareDisk};
  int error = 0;
  for (const Duration duration : {options.warm_up, options.duration}) {
    report.latencies = {};
    for (report.elapsed = {}; report.elapsed < duration && error == 0;) {
      const Instant start = clock.now();
      error = append_and_sync(file, bytes);
      const Duration taken = clock.now() - start;
      report.latencies.record(taken, messages);
      report.elapsed += taken;
    }
  }
  unlink(path.c_str());
  if (error != 0) return system_error(action, error);
  report.count = report.latencies.count();
  return report;
}

}  // namespace switchyard::bench
