// The network cards, their drivers, and where they lie.
#include <fmt/core.h>

#include <algorithm>

#include "control/doctor/checks.h"

namespace switchyard::doctor {
namespace {

// Empty unless the card lies on another NUMA node than every shard.
std::string advise_on_node(const Patient& patient, const std::string& device) {
  const std::int64_t node = patient.machine.number(device + "/numa_node").value_or(-1);
  const std::vector<unsigned> near =
      patient.machine.cpus(fmt::format("sys/devices/system/node/node{}/cpulist", node));
  if (near.empty() || !patient.taken_among(near).empty()) return {};
  return fmt::format(
      "It is on NUMA node {}, and no shard is. If clients come through it, choose cpus among {}",
      node, cpu_list_text(near));
}

void check_kernel_cards(const Patient& patient, Findings& findings) {
  const Machine& machine = patient.machine;
  for (const std::string& name : machine.names("sys/class/net")) {
    const std::string card = "sys/class/net/" + name;
    const std::string driver = machine.link(card + "/device/driver");
    if (driver.empty()) continue;
    const auto queues =
        std::ranges::count_if(machine.names(card + "/queues"),
                              [](const std::string& queue) { return queue.starts_with("rx-"); });
    const std::int64_t speed = machine.number(card + "/speed").value_or(-1);
    const std::string state = machine.line(card + "/operstate");
    Finding finding{"card", fmt::format("{}: {}, {}{}, {} receive queue{}", name, driver, state,
                                        speed > 0 ? fmt::format(", {} Mbit/s", speed) : "", queues,
                                        queues == 1 ? "" : "s")};
    if (state != "down" && !patient.uses_dpdk) {
      finding.advice = advise_on_node(patient, card + "/device");
      if (queues == 1 && patient.shard_cpus.size() > 1)
        finding.advice = fmt::format(
            "One CPU takes all of its packets. If `ethtool -l {0}` allows more: ethtool -L {0} "
            "combined {1}",
            name, patient.shard_cpus.size());
    }
    findings.push_back(std::move(finding));
  }
}

// Mellanox cards keep their kernel driver.
void check_dpdk_cards(const Patient& patient, Findings& findings) {
  const Machine& machine = patient.machine;
  bool has_any = false;
  for (const std::string& address : machine.names("sys/bus/pci/devices")) {
    const std::string device = "sys/bus/pci/devices/" + address;
    const std::string driver = machine.link(device + "/driver");
    if (!machine.line(device + "/class").starts_with("0x02") ||
        !(driver == "vfio-pci" || driver.find("uio") != std::string::npos ||
          driver.starts_with("mlx")))
      continue;
    has_any = true;
    findings.push_back({"card", fmt::format("{}: {}, which DPDK can use", address, driver),
                        patient.uses_dpdk ? advise_on_node(patient, device) : ""});
  }
  if (!patient.uses_dpdk) return;
  if (!has_any)
    findings.push_back(
        {"card", "none is bound for DPDK",
         "Unless a virtual driver is meant: dpdk-devbind.py --bind vfio-pci ADDRESS"});
  const bool has_iommu = !machine.names("sys/kernel/iommu_groups").empty();
  findings.push_back({"IOMMU", has_iommu ? "on" : "off",
                      has_iommu ? ""
                                : "vfio-pci needs it. Enable it in the firmware, and boot with "
                                  "intel_iommu=on iommu=pt"});
}

}  // namespace

void check_cards(const Patient& patient, Findings& findings) {
  check_kernel_cards(patient, findings);
  check_dpdk_cards(patient, findings);
}

}  // namespace switchyard::doctor
