#include <gmock/gmock.h>

#include <fstream>

#include "control/config/cpu_plan.h"
#include "control/config/values.h"
#include "dataplane/api/platform.h"

namespace switchyard {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using Cpus = std::vector<unsigned>;

TEST(Values, SizesAndDurationsNeedAKnownUnit) {
  EXPECT_EQ(*parse_size("4096"), 4096);
  EXPECT_EQ(*parse_size("16 MiB"), 16 * kMiB);
  EXPECT_EQ(*parse_size("2GB"), 2'000'000'000);
  EXPECT_EQ(*parse_duration("500ms"), 500ms);
  EXPECT_EQ(*parse_duration("7d"), 168h);
  for (const char* bad : {"", "MiB", "-1", "1.5GiB", "16M", "99999999999GiB"})
    EXPECT_FALSE(parse_size(bad)) << bad;
  for (const char* bad : {"", "10", "s", "1h30m", "999999999d"})
    EXPECT_FALSE(parse_duration(bad)) << bad;
}

TEST(Values, CpuListsHaveNumbersAndRanges) {
  EXPECT_EQ(*parse_cpu_list("4-6,0,5"), (Cpus{4, 5, 6, 0}));
  for (const char* bad : {"", "1,", "3-1", "1-", "a", "1 2", "0-9999"})
    EXPECT_FALSE(parse_cpu_list(bad)) << bad;
}

TEST(Values, EndpointsNeedAHostAndAPort) {
  EXPECT_EQ(io::parse_endpoint("[::1]:1883")->host, "::1");
  EXPECT_EQ(io::parse_endpoint("localhost:0")->text(), "localhost:0");
  for (const char* bad : {"1883", ":1883", "::1:1883", "a:", "a:65536", "a:1x"})
    EXPECT_FALSE(io::parse_endpoint(bad)) << bad;
}

TEST(CpuPlan, LeavesOneCpuToTheControlPlaneAboveTwo) {
  struct Row {
    Cpus allowed;
    Cpus chosen;
    std::size_t shards;
    CpuPlan plan;
  };
  const Row rows[] = {
      {{3}, {}, 0, {{3}, {3}}},
      {{0, 1}, {}, 0, {{0, 1}, {0, 1}}},
      {{2, 4, 6}, {}, 0, {{4, 6}, {2}}},
      {{0, 1}, {}, 1, {{1}, {0}}},
      {{0, 1}, {}, 3, {{0, 1, 0}, {0, 1}}},
      {{0, 1, 2, 3}, {3, 0}, 0, {{3, 0}, {1, 2}}},
  };
  for (const Row& row : rows) {
    const CpuPlan plan = *plan_cpus(row.allowed, row.chosen, row.shards);
    EXPECT_EQ(plan.shards, row.plan.shards);
    EXPECT_EQ(plan.control, row.plan.control);
  }
  EXPECT_THAT(plan_cpus({0, 1}, {2}, 0).error().message, HasSubstr("CPU 2"));
}

TEST(Host, MemoryIsTheLowestLimitOfTheCgroupAndThoseAboveIt) {
  const std::filesystem::path root =
      ::testing::TempDir() + "switchyard-host-" + std::to_string(getpid());
  const auto write = [&](const std::string& path, const char* text) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  };
  const std::size_t machine = allowed_memory_bytes(root);
  write("proc/self/cgroup", "0::/a/b\n");
  write("sys/fs/cgroup/a/b/memory.max", "max\n");
  EXPECT_EQ(allowed_memory_bytes(root), machine);
  write("sys/fs/cgroup/a/memory.max", "5000000\n");
  EXPECT_EQ(allowed_memory_bytes(root), 5'000'000);
  write("proc/self/cgroup", "3:cpu:/x\n2:memory:/docker/abc\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000000\n");
  EXPECT_EQ(allowed_memory_bytes(root), 7'000'000);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace switchyard
