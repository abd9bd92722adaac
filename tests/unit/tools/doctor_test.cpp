// The doctor's advice, for made-up hosts.
#include <gmock/gmock.h>

#include <fstream>

#include "control/doctor/checks.h"
#include "tests/unit/scratch_folder.h"

namespace switchyard::doctor {
namespace {

// Two sockets of four CPUs, tuned for DPDK on CPUs 2 and 3.
class Doctor : public ::testing::Test {
 protected:
  Doctor() {
    for (const auto& [path, text] : std::initializer_list<std::pair<const char*, const char*>>{
             {"proc/sys/kernel/osrelease", "6.12.0-amd64"},
             {"proc/sys/net/core/somaxconn", "4096"},
             {"proc/sys/vm/swappiness", "60"},
             {"proc/swaps", "Filename"},
             {"proc/irq/24/effective_affinity_list", "0"},
             {"sys/devices/system/cpu/online", "0-7"},
             {"sys/devices/system/cpu/isolated", "2-3"},
             {"sys/devices/system/cpu/cpu2/cpufreq/scaling_governor", "performance"},
             {"sys/devices/system/node/node0/cpulist", "0-3"},
             {"sys/devices/system/node/node1/cpulist", "4-7"},
             {"sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never"},
             {"sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages", "512"},
             {"sys/kernel/iommu_groups/0", ""},
             {"sys/bus/pci/devices/0000:3b:00.1/class", "0x020000"},
             {"sys/class/net/eth0/operstate", "up"},
             {"sys/class/net/eth0/device/numa_node", "0"},
             {"sys/class/net/eth0/queues/rx-0", ""}})
      write(path, text);
    std::filesystem::create_symlink("../vfio-pci",
                                    machine_.root / "sys/bus/pci/devices/0000:3b:00.1/driver");
    std::filesystem::create_symlink("../ixgbe", machine_.root / "sys/class/net/eth0/device/driver");
  }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories((machine_.root / path).parent_path());
    std::ofstream(machine_.root / path) << text << '\n';
  }
  std::vector<std::string> advice() const {
    std::vector<std::string> all;
    for (const Finding& finding : check_all(patient_)) {
      if (!finding.advice.empty()) all.push_back(finding.advice);
    }
    return all;
  }
  void expect_only(const std::string& piece) const {
    EXPECT_THAT(advice(), ::testing::ElementsAre(::testing::HasSubstr(piece)));
  }

  ScratchFolder folder_;
  Machine machine_{
      .root = folder_ / "host",
      .most_descriptors = 1 << 20,
      .disk = {"/data", false, 100'000 * kMiB, Duration(std::chrono::microseconds(100))}};
  Patient patient_{machine_, {2, 3}, true, true};
};

TEST_F(Doctor, HasNoAdviceForATunedHost) { EXPECT_THAT(advice(), ::testing::IsEmpty()); }

TEST_F(Doctor, NamesTheCureForEachSetting) {
  const std::array<const char*, 3> rows[] = {
      {"proc/sys/kernel/osrelease", "6.1.0-31-amd64", "Linux 6.12"},
      {"proc/sys/net/core/somaxconn", "128", "net.core.somaxconn=65535"},
      {"proc/swaps", "Filename\n/dev/sda2", "vm.swappiness=1"},
      {"proc/irq/24/effective_affinity_list", "3", "irqaffinity=0-1,4-7"},
      {"sys/devices/system/clocksource/clocksource0/current_clocksource", "hpet", "tsc"},
      {"sys/devices/system/cpu/isolated", "", "isolcpus=2-3 nohz_full=2-3"},
      {"sys/devices/system/cpu/isolated", "6-7", "cpus = \"6-7\""},
      {"sys/devices/system/cpu/cpu3/cpufreq/scaling_governor", "powersave", "cpupower -c 2-3"},
      {"sys/devices/system/cpu/cpu3/topology/thread_siblings_list", "2-3", "cpus = \"2\""},
      {"sys/devices/system/node/node1/cpulist", "3-7", "cross sockets"},
      {"sys/kernel/mm/transparent_hugepage/enabled", "always madvise [never]", "echo madvise"},
      {"sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages", "0", "--reserve 304M"},
      {"sys/bus/pci/devices/0000:3b:00.1/numa_node", "1", "among 4-7"},
      {"sys/bus/pci/devices/0000:3b:00.1/class", "0x010802", "--bind vfio-pci"},
  };
  for (const auto& [path, text, cure] : rows) {
    const std::string before = machine_.line(path);
    write(path, text);
    expect_only(cure);
    write(path, before);
  }
}

TEST_F(Doctor, AsksLessOfAHostWhoseShardsSleep) {
  patient_.uses_dpdk = patient_.polls = false;
  write("sys/devices/system/cpu/isolated", "");
  write("proc/irq/24/effective_affinity_list", "3");
  expect_only("ethtool -L eth0 combined 2");
}

TEST_F(Doctor, GoesByWhatOnlyCallsCanTell) {
  const Machine sound = machine_;
  const std::pair<void (*)(Machine&), const char*> rows[] = {
      {[](Machine& host) { host.io_uring = Error{"it is blocked"}; }, "falls back to epoll"},
      {[](Machine& host) { host.most_descriptors = 4096; }, "ulimit -Hn"},
      {[](Machine& host) { host.disk.is_in_memory = true; }, "outlast a reboot"},
      {[](Machine& host) { host.disk.free_bytes = kMiB; }, "max_total_backlog_size"},
      {[](Machine& host) { host.disk.sync_time = Duration(std::chrono::milliseconds(8)); }, "SSD"},
      {[](Machine& host) { host.disk.sync_time = Error{"no"}; }, "as the broker's user"},
  };
  for (const auto& [spoil, cure] : rows) {
    spoil(machine_ = sound);
    expect_only(cure);
  }
}

}  // namespace
}  // namespace switchyard::doctor
