#include "dataplane/dpdk/environment.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <rte_eal.h>
#include <rte_log.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <sstream>
#include <vector>

#include "dataplane/base/bytes.h"

namespace switchyard::dpdk {
namespace {

struct Diagnosis {
  std::string_view symptom;
  std::string_view advice;
};

constexpr std::string_view kNoRights =
    "run as root, or with CAP_NET_RAW, CAP_NET_ADMIN and CAP_IPC_LOCK and access to /dev/vfio and "
    "the huge pages";
constexpr std::string_view kNoHugePages =
    "reserve huge pages (dpdk-hugepages.py --setup 1G), or for a test put \"--no-huge -m 512\" in "
    "--dpdk-eal";
constexpr std::string_view kBadArguments = "correct --dpdk-eal";

// The first that fits counts.
constexpr Diagnosis kDiagnoses[] = {
    {"Operation not permitted", kNoRights},
    {"Permission denied", kNoRights},
    {"Could not open AF_PACKET socket", kNoRights},
    {"Cannot get hugepage information", kNoHugePages},
    {"No such device", "check the interface's name in --dpdk-eal against \"ip link\""},
    {"Is another primary process running",
     "stop the other DPDK program, or put --no-shconf or a --file-prefix in --dpdk-eal"},
    {"unrecognized option", kBadArguments},
    {"invalid option", kBadArguments},
    {"requires an argument", kBadArguments},
    {"failed to parse device", "check the driver's name in --dpdk-eal, and that it is installed"},
    {"Cannot init memory", "give DPDK a size that this machine has, with -m in --dpdk-eal"},
};

bool chooses_cores(std::string_view word) {
  const std::string_view name =
      word.starts_with("--") ? word.substr(0, word.find('=')) : word.substr(0, 2);
  constexpr std::string_view kFlags[] = {"-l", "-c", "-s", "-S", "--lcores", "--main-lcore"};
  return std::find(std::begin(kFlags), std::end(kFlags), name) != std::end(kFlags);
}

std::string own_cpus() {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return fmt::format("0@({})", fmt::join(cpus, ","));
}

}  // namespace

OutputCapture::OutputCapture()
    : file_(memfd_create("dpdk", MFD_CLOEXEC)), output_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)),
      errors_(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) {
  std::fflush(nullptr);
  dup2(file_.get(), STDOUT_FILENO);
  dup2(file_.get(), STDERR_FILENO);
}

OutputCapture::~OutputCapture() {
  std::fflush(nullptr);
  dup2(output_.get(), STDOUT_FILENO);
  dup2(errors_.get(), STDERR_FILENO);
}

Error OutputCapture::explain(const std::string& failure, const std::string& usual_advice) const {
  std::fflush(nullptr);
  std::string all(64 * kKiB, '\0');
  all.resize(std::max<ssize_t>(0, pread(file_.get(), all.data(), all.size(), 0)));
  const auto line_with = [&](std::string_view symptom) {
    std::istringstream lines(all);
    for (std::string line; std::getline(lines, line);) {
      if (!line.empty() && line.find(symptom) != std::string::npos) return line;
    }
    return std::string();
  };
  for (const auto& [symptom, advice] : kDiagnoses) {
    if (const std::string line = line_with(symptom); !line.empty())
      return {fmt::format("{} ({}): {}", failure, line, advice)};
  }
  const std::string first = line_with("");
  return {fmt::format("{}{}: {}", failure, first.empty() ? "" : " (" + first + ")", usual_advice)};
}

Result<> start_environment(const std::string& arguments, const OutputCapture& output) {
  std::vector<std::string> words{"switchyard", "--lcores", own_cpus(), "--no-telemetry",
                                 "--log-level=warning"};
  std::istringstream given(arguments);
  for (std::string word; given >> word;) {
    if (word == "-h" || word == "--help")
      return Error{"--dpdk-eal takes no --help: see the EAL parameters in DPDK's manual"};
    if (chooses_cores(word)) {
      return Error{fmt::format(
          "--dpdk-eal may not choose cores: leave out {}, and use --shards and --cpus", word)};
    }
    words.push_back(word);
  }
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);

  // Else each line would also go to syslog.
  rte_openlog_stream(stderr);
  const int used = rte_eal_init(static_cast<int>(words.size()), pointers.data());
  if (used < 0) return output.explain("DPDK cannot start", "check --dpdk-eal");
  if (static_cast<std::size_t>(used) + 1 < words.size())
    return Error{fmt::format("--dpdk-eal: \"{}\" is not an argument of DPDK", pointers[used + 1])};
  return {};
}

}  // namespace switchyard::dpdk
