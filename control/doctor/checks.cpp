#include "control/doctor/checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

namespace switchyard::doctor {
namespace {

void check_kernel(const Machine& machine, Findings& findings) {
  const std::string release = machine.line("proc/sys/kernel/osrelease");
  char* rest = nullptr;
  const long major = std::strtol(release.c_str(), &rest, 10);
  const long minor = *rest == '.' ? std::strtol(rest + 1, nullptr, 10) : 0;
  const bool is_recent = std::pair(major, minor) >= std::pair(6L, 12L);
  findings.push_back({"kernel", "Linux " + release,
                      is_recent ? ""
                                : "Linux 6.12 packs io_uring's receives and wakes shards sooner. "
                                  "Debian 12 has it in bookworm-backports."});
  if (machine.io_uring) {
    findings.push_back({"io_uring", std::string("multishot receives, buffer rings, deferred work") +
                                        (is_recent ? ", packed receives" : "")});
  } else {
    findings.push_back({"io_uring", machine.io_uring.error().message,
                        "Make it available, or the broker falls back to epoll, which is slower."});
  }
  const std::string clocks = "sys/devices/system/clocksource/clocksource0/";
  const std::string clock = machine.line(clocks + "current_clocksource");
  if (clock.empty()) return;
  const bool is_slow = clock == "hpet" || clock == "acpi_pm" || clock == "jiffies";
  findings.push_back({"clock", clock,
                      is_slow ? "Each turn of a shard reads this slow clock. See in dmesg why the "
                                "kernel does not use tsc."
                              : ""});
}

void check_limits(const Machine& machine, Findings& findings) {
  constexpr std::uint64_t kEnoughDescriptors = 500'000;
  findings.push_back({"descriptors",
                      fmt::format("at most {}, one for each client", machine.most_descriptors),
                      machine.most_descriptors >= kEnoughDescriptors
                          ? ""
                          : "For more clients, raise `ulimit -Hn`. The package's service has "
                            "LimitNOFILE=1048576."});
  for (const auto& [name, least] :
       {std::pair("net.core.somaxconn", 4096), std::pair("net.ipv4.tcp_max_syn_backlog", 4096)}) {
    std::string path = std::string("proc/sys/") + name;
    std::ranges::replace(path, '.', '/');
    if (const std::optional<std::int64_t> value = machine.number(path))
      findings.push_back(
          {"backlog", fmt::format("{} is {}", name, *value),
           *value >= least
               ? ""
               : fmt::format("A storm of reconnects would overflow it: sysctl -w {}=65535", name)});
  }
}

void check_memory(const Patient& patient, Findings& findings) {
  const Machine& machine = patient.machine;
  std::ifstream swaps(machine.root / "proc/swaps");
  const bool has_swap = std::count(std::istreambuf_iterator<char>(swaps), {}, '\n') > 1;
  const std::int64_t swappiness = machine.number("proc/sys/vm/swappiness").value_or(0);
  findings.push_back(
      {"swap", has_swap ? fmt::format("on, with vm.swappiness {}", swappiness) : "off",
       has_swap && swappiness > 10
           ? "A shard stalls on a page that was swapped out: sysctl -w vm.swappiness=1"
           : ""});

  const std::string path = "sys/kernel/mm/transparent_hugepage/enabled";
  const std::string modes = machine.line(path);
  const bool is_off = modes.find("[never]") != std::string::npos;
  findings.push_back(
      {"huge pages",
       modes.empty() ? "the kernel has no transparent ones"
       : is_off      ? "transparent ones are off"
                     : "transparent ones are on",
       is_off ? "The trie and the receive buffers ask for them: echo madvise > /" + path : ""});
  if (!patient.uses_dpdk) return;
  const std::string pools = "sys/kernel/mm/hugepages/";
  const std::int64_t reserved =
      2 * machine.number(pools + "hugepages-2048kB/nr_hugepages").value_or(0) +
      1024 * machine.number(pools + "hugepages-1048576kB/nr_hugepages").value_or(0);
  const auto needed = static_cast<std::int64_t>(24 * patient.shard_cpus.size() + 256);
  findings.push_back(
      {"huge pages", fmt::format("{} MiB are reserved", reserved),
       reserved >= needed
           ? ""
           : fmt::format("DPDK's frames need them: dpdk-hugepages.py --pagesize 2M --reserve {}M",
                         needed)});
}

void check_disk(const Disk& disk, Findings& findings) {
  constexpr std::uint64_t kGibibyte = 1024 * kMiB;
  const double gibibytes = static_cast<double>(disk.free_bytes) / kGibibyte;
  findings.push_back(
      {"disk", fmt::format("{} has {:.1f} GiB free", disk.folder, gibibytes),
       disk.is_in_memory
           ? "It is in memory, so nothing would outlast a reboot. Put data_dir on a disk."
       : gibibytes < 20
           ? "Sessions' backlogs alone may take 16 GiB: add room, or lower max_total_backlog_size."
           : ""});
  if (!disk.sync_time)
    return findings.push_back({"sync", disk.sync_time.error().message,
                               "Run the doctor as the broker's user, or as root."});
  Result<Duration> time = disk.sync_time;
  const double milliseconds = std::chrono::duration<double, std::milli>(*time).count();
  findings.push_back({"sync", fmt::format("{:.2f} ms for 4 KiB", milliseconds),
                      milliseconds > 2 ? "Each durable acknowledgement waits at least that long. "
                                         "An SSD with power-loss protection is much faster."
                                       : ""});
}

}  // namespace

std::vector<unsigned> Patient::taken_among(const std::vector<unsigned>& cpus) const {
  std::vector<unsigned> taken = shard_cpus;
  std::erase_if(taken, [&](unsigned cpu) { return std::ranges::count(cpus, cpu) == 0; });
  return taken;
}

std::string cpu_list_text(const std::vector<unsigned>& cpus) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(cpus[first])
                                   : fmt::format("{}-{}", cpus[first], cpus[last]));
  }
  return fmt::format("{}", fmt::join(ranges, ","));
}

Findings check_all(const Patient& patient) {
  Findings findings;
  check_kernel(patient.machine, findings);
  check_limits(patient.machine, findings);
  check_cpus(patient, findings);
  check_memory(patient, findings);
  check_cards(patient, findings);
  check_disk(patient.machine.disk, findings);
  return findings;
}

}  // namespace switchyard::doctor
