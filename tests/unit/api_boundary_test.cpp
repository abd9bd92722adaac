// An edit to a header of a shard's module, or of a back end, recompiles nothing in control/.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>

namespace {

// Every file that `sources` include, directly or not, with one of the files that include it.
std::map<std::string, std::string> reached_from(std::vector<std::string> sources) {
  constexpr std::string_view kInclude = "#include \"";
  std::map<std::string, std::string> reached;
  while (!sources.empty()) {
    const std::string source = std::move(sources.back());
    sources.pop_back();
    std::ifstream file(std::filesystem::path(SWITCHYARD_SOURCE_DIR) / source);
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with(kInclude)) continue;
      const std::string header = line.substr(kInclude.size(), line.rfind('"') - kInclude.size());
      if (reached.emplace(header, source).second) sources.push_back(header);
    }
  }
  return reached;
}

TEST(ApiBoundary, TheControlPlaneReachesNoModuleOfAShardAndNoBackEnd) {
  namespace fs = std::filesystem;
  const std::set<fs::path> hidden = {
      "runtime", "session",  "message",  "persistence", "validation",  "routing",   "connections",
      "backlog", "retained", "delivery", "streaming",   "view_engine", "protocols", "admin",
      "shard",   "broker",   "uring",    "epoll",       "dpdk",        "tcp"};
  std::vector<std::string> sources;
  for (const fs::path& path : fs::recursive_directory_iterator(SWITCHYARD_SOURCE_DIR "/control")) {
    if (path.extension() == ".cpp")
      sources.push_back(path.lexically_relative(SWITCHYARD_SOURCE_DIR));
  }
  const std::map<std::string, std::string> reached = reached_from(sources);
  ASSERT_TRUE(reached.contains("dataplane/values/stats.h"));
  for (const auto& [header, includer] : reached) {
    // These two hold only the addresses and the counters of our own TCP.
    if (header == "dataplane/tcp/ip/address.h" || header == "dataplane/tcp/ip/counters.h") continue;
    const fs::path folder = *fs::path(header).lexically_relative("dataplane").begin();
    EXPECT_FALSE(hidden.contains(folder)) << includer << " includes " << header;
  }
}

}  // namespace
