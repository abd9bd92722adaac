// Whether the shards' CPUs run at full speed, and are theirs alone.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "control/doctor/checks.h"

namespace switchyard::doctor {
namespace {

std::string of_cpu(unsigned cpu, const char* file) {
  return fmt::format("sys/devices/system/cpu/cpu{}/{}", cpu, file);
}

Finding check_governor(const Patient& patient) {
  std::set<std::string> governors;
  for (const unsigned cpu : patient.shard_cpus)
    governors.insert(patient.machine.line(of_cpu(cpu, "cpufreq/scaling_governor")));
  governors.erase("");
  if (governors.empty())
    return {"governor", "the kernel does not set the frequency, as in a virtual machine"};
  return {"governor", fmt::format("{}", fmt::join(governors, ", ")),
          governors == std::set<std::string>{"performance"}
              ? ""
              : fmt::format("A slow clock adds latency after each pause: cpupower -c {} "
                            "frequency-set -g performance",
                            cpu_list_text(patient.shard_cpus))};
}

Finding check_siblings(const Patient& patient) {
  std::vector<unsigned> firsts;
  for (const unsigned cpu : patient.shard_cpus) {
    const std::vector<unsigned> twins =
        patient.taken_among(patient.machine.cpus(of_cpu(cpu, "topology/thread_siblings_list")));
    if (twins.empty() || twins.front() == cpu) firsts.push_back(cpu);
  }
  return {
      "cores",
      fmt::format("the shards take CPU {}, on {} core{}", cpu_list_text(patient.shard_cpus),
                  firsts.size(), firsts.size() == 1 ? "" : "s"),
      firsts == patient.shard_cpus
          ? ""
          : fmt::format("Shards on one core slow each other. For the lowest latency: cpus = \"{}\"",
                        cpu_list_text(firsts))};
}

// A shard that sleeps gains little by it, and with two CPUs nothing is left for the rest.
Finding check_isolation(const Patient& patient) {
  const std::vector<unsigned> isolated = patient.machine.cpus("sys/devices/system/cpu/isolated");
  Finding finding{"isolation", isolated.empty()
                                   ? "no CPU is isolated"
                                   : "CPU " + cpu_list_text(isolated) + " is isolated"};
  const std::vector<unsigned> taken = patient.taken_among(isolated);
  if (taken.empty() && !isolated.empty()) {
    finding.advice = fmt::format(
        "No shard is there: set cpus = \"{0}\", and add them to the service's CPUAffinity, or use "
        "taskset.",
        cpu_list_text(isolated));
  } else if (patient.polls && taken != patient.shard_cpus && patient.shard_cpus.front() != 0) {
    finding.advice = fmt::format(
        "Shards that poll want their CPUs to themselves. Boot with isolcpus={0} nohz_full={0} "
        "rcu_nocbs={0}",
        cpu_list_text(patient.shard_cpus));
  }
  return finding;
}

Finding check_interrupts(const Patient& patient) {
  const Machine& machine = patient.machine;
  const auto count = std::ranges::count_if(machine.names("proc/irq"), [&](const std::string& irq) {
    return !patient.taken_among(machine.cpus("proc/irq/" + irq + "/effective_affinity_list"))
                .empty();
  });
  std::vector<unsigned> others = machine.cpus("sys/devices/system/cpu/online");
  std::erase_if(others,
                [&](unsigned cpu) { return std::ranges::count(patient.shard_cpus, cpu) != 0; });
  return {"interrupts", fmt::format("{} go to the shards' CPUs", count),
          count == 0 || others.empty() || !patient.polls
              ? ""
              : fmt::format("Each stops a shard that polls. Boot with irqaffinity={}, and set "
                            "IRQBALANCE_BANNED_CPULIST={}",
                            cpu_list_text(others), cpu_list_text(patient.shard_cpus))};
}

Finding check_numa(const Patient& patient) {
  std::vector<unsigned> most;
  std::size_t used = 0;
  for (const std::string& name : patient.machine.names("sys/devices/system/node")) {
    const std::vector<unsigned> taken =
        patient.taken_among(patient.machine.cpus("sys/devices/system/node/" + name + "/cpulist"));
    used += taken.empty() ? 0 : 1;
    if (taken.size() > most.size()) most = taken;
  }
  if (used <= 1) return {"NUMA", "the shards are on one node"};
  return {"NUMA", fmt::format("the shards are on {} nodes", used),
          fmt::format(
              "Messages between shards then cross sockets. Unless one is too few: cpus = \"{}\"",
              cpu_list_text(most))};
}

}  // namespace

void check_cpus(const Patient& patient, Findings& findings) {
  for (const auto check :
       {check_siblings, check_governor, check_isolation, check_interrupts, check_numa})
    findings.push_back(check(patient));
}

}  // namespace switchyard::doctor
