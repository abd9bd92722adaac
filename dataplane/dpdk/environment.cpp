#include "dataplane/dpdk/environment.h"

#include <fmt/format.h>
#include <rte_eal.h>
#include <rte_log.h>
#include <sched.h>

#include <algorithm>
#include <sstream>
#include <vector>

namespace switchyard::dpdk {
namespace {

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
