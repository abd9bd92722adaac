// The folders are the architecture, and includes run one way.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>

namespace {

namespace fs = std::filesystem;
using Folders = std::set<std::string>;

// What each folder may include besides itself. A folder that is not here fails the test.
const std::map<std::string, Folders>& rules() {
  static const std::map<std::string, Folders> table = {
      {"matcher", {}},
      {"dataplane/base", {}},
      {"dataplane/io", {"dataplane/base"}},
      {"dataplane/uring", {"dataplane/base", "dataplane/io"}},
      {"dataplane/epoll", {"dataplane/base", "dataplane/io"}},
      {"dataplane/disk", {"dataplane/base", "dataplane/io"}},
      {"dataplane/tcp", {"dataplane/base", "dataplane/io"}},
      {"dataplane/dpdk", {"dataplane/base", "dataplane/io", "dataplane/tcp"}},
      {"dataplane/mqtt", {"dataplane/base"}},
      {"dataplane/framing", {"dataplane/base"}},
      {"dataplane/access", {"matcher", "dataplane/base"}},
      {"dataplane/json", {"dataplane/base"}},
      {"dataplane/views", {"matcher", "dataplane/base", "dataplane/json"}},
      {"dataplane/catalog", {"matcher", "dataplane/base", "dataplane/json"}},
      {"dataplane/layers", {"dataplane/base", "dataplane/io", "dataplane/framing"}},
      {"dataplane/session",
       {"matcher", "dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/log",
        "dataplane/durable"}},
      {"dataplane/log", {"dataplane/base", "dataplane/io"}},
      {"dataplane/durable", {"dataplane/base", "dataplane/io", "dataplane/mqtt", "dataplane/log"}},
      {"dataplane/stream",
       {"matcher", "dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/log"}},
      {"dataplane/cluster", {"dataplane/log", "dataplane/mqtt", "dataplane/stream"}},
      {"dataplane/node",
       {"dataplane/base", "dataplane/io", "dataplane/cluster", "dataplane/shard"}},
      {"dataplane/shard",
       {"dataplane/cluster", "matcher", "dataplane/base", "dataplane/io", "dataplane/mqtt",
        "dataplane/access", "dataplane/session", "dataplane/log", "dataplane/durable",
        "dataplane/stream", "dataplane/views", "dataplane/catalog"}},
      {"dataplane/api",
       {"dataplane/base", "dataplane/io", "dataplane/mqtt", "dataplane/shard", "dataplane/uring",
        "dataplane/epoll", "dataplane/tcp", "dataplane/dpdk", "dataplane/access",
        "dataplane/framing", "dataplane/layers", "dataplane/log", "dataplane/stream",
        "dataplane/disk", "dataplane/durable", "dataplane/views", "dataplane/catalog",
        "dataplane/cluster", "dataplane/node"}},
      {"control/console", {}},
      {"control/openapi", {}},
      {"control/net", {"dataplane/api"}},
      {"control/config", {"dataplane/api"}},
      {"control/routes", {"dataplane/api", "matcher"}},
      {"control/store", {"dataplane/api", "dataplane/access"}},
      {"control/rules",
       {"matcher", "dataplane/api", "dataplane/access", "control/config", "control/store"}},
      {"control/import",
       {"dataplane/api", "dataplane/access", "matcher", "control/config", "control/rules"}},
      {"control/streams",
       {"dataplane/access", "dataplane/stream", "matcher", "control/config", "control/rules"}},
      {"control/views", {"dataplane/api", "dataplane/views", "control/rules", "control/streams"}},
      {"control/catalog",
       {"matcher", "dataplane/base", "dataplane/catalog", "control/rules", "control/views"}},
      {"control/mesh",
       {"matcher", "dataplane/base", "dataplane/io", "dataplane/mqtt", "dataplane/access",
        "dataplane/api", "control/store", "control/rules", "control/streams"}},
      {"control/placement", {"dataplane/node", "dataplane/stream"}},
      {"control/cluster",
       {"dataplane/api", "dataplane/node", "dataplane/stream", "control/config", "control/store",
        "control/rules", "control/streams", "control/placement", "control/net"}},
      {"control/lint", {"control/rules"}},
      {"control/discovery",
       {"dataplane/base", "dataplane/catalog", "control/rules", "control/catalog", "control/lint"}},
      {"control/storage",
       {"dataplane/api", "control/store", "control/rules", "control/streams", "control/views",
        "control/catalog", "control/mesh", "control/remote"}},
      {"control/metrics",
       {"dataplane/api", "control/rules", "control/streams", "control/views", "control/catalog",
        "control/mesh", "control/cluster"}},
      {"control/rest",
       {"dataplane/api", "dataplane/access", "dataplane/stream", "matcher", "control/config",
        "control/store", "control/rules", "control/streams", "control/views", "control/catalog",
        "control/storage", "control/console", "control/lint", "control/discovery", "control/mesh",
        "control/cluster", "control/net", "control/metrics", "control/openapi"}},
      {"control/remote", {"dataplane/api", "control/config", "control/net"}},
      {"control/doctor",
       {"dataplane/api", "control/config", "control/rules", "control/remote", "control/cluster"}},
      {"control/demo", {"dataplane/api", "dataplane/mqtt", "control/remote"}},
      {"control/cli",
       {"dataplane/api", "matcher", "control/config", "control/routes", "control/store",
        "control/rest", "control/rules", "control/import", "control/remote", "control/storage",
        "control/demo", "control/catalog", "control/lint", "control/mesh", "control/cluster",
        "control/doctor", "control/net"}},
      {"control/main", {"control/cli", "control/remote", "bench/load"}},
      {"bench/load",
       {"dataplane/base", "dataplane/io", "dataplane/mqtt", "dataplane/tcp", "dataplane/dpdk",
        "dataplane/framing"}},
      {"bench/compare", {"dataplane/base", "dataplane/io", "bench/load"}},
  };
  return table;
}

// The lines of a source in `folder` that break the rules.
std::vector<std::string> breaches(const std::string& folder, std::istream&& source) {
  constexpr std::string_view kOwn = "#include \"";
  std::vector<std::string> found;
  for (std::string line; std::getline(source, line);) {
    // The matcher needs no library. Its one header with an extension is the system's, for mmap.
    const bool foreign = folder == "matcher" && line.starts_with("#include <") &&
                         line.find('.') != std::string::npos && line != "#include <sys/mman.h>";
    const std::string included =
        line.starts_with(kOwn) ? fs::path(line.substr(kOwn.size())).parent_path().string() : folder;
    if (foreign || (included != folder && !rules().at(folder).contains(included)))
      found.push_back(line);
  }
  return found;
}

TEST(Layout, IncludesRunOneWay) {
  std::size_t sources = 0;
  for (const char* top : {"matcher", "dataplane", "control", "bench/load", "bench/compare"}) {
    for (const fs::path& path :
         fs::recursive_directory_iterator(fs::path(SWITCHYARD_SOURCE_DIR) / top)) {
      if (path.extension() != ".h" && path.extension() != ".cpp") continue;
      const std::string folder = path.parent_path().lexically_relative(SWITCHYARD_SOURCE_DIR);
      ASSERT_TRUE(rules().contains(folder)) << folder << " has no rule";
      EXPECT_EQ(breaches(folder, std::ifstream(path)), std::vector<std::string>{}) << path;
      ++sources;
    }
  }
  EXPECT_GT(sources, rules().size());
}

TEST(Layout, TheCheckNoticesAWrongInclude) {
  const std::pair<const char*, const char*> rows[] = {
      {"dataplane/session", "#include \"dataplane/uring/queues.h\""},
      {"control/rest", "#include \"dataplane/shard/shard.h\""},
      {"dataplane/base", "#include \"../shard/shard.h\""},
      {"matcher", "#include <fmt/core.h>"},
  };
  for (const auto& [folder, line] : rows)
    EXPECT_EQ(breaches(folder, std::istringstream(line)).size(), 1) << line;
}

}  // namespace
