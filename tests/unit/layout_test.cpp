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
      {"dataplane/tcp/ip", {"dataplane/base"}},
      {"dataplane/tcp", {"dataplane/base", "dataplane/io", "dataplane/tcp/ip"}},
      {"dataplane/dpdk", {"dataplane/base", "dataplane/tcp/ip"}},
      {"dataplane/mqtt", {"dataplane/base"}},
      {"dataplane/framing", {"dataplane/base"}},
      {"dataplane/access", {"matcher", "dataplane/base"}},
      {"dataplane/json", {"dataplane/base"}},
      {"dataplane/views", {"matcher", "dataplane/base", "dataplane/json"}},
      {"dataplane/catalog/pattern", {"dataplane/base", "dataplane/json"}},
      {"dataplane/catalog/schema",
       {"dataplane/base", "dataplane/json", "dataplane/catalog/pattern"}},
      {"dataplane/catalog",
       {"matcher", "dataplane/base", "dataplane/json", "dataplane/catalog/pattern",
        "dataplane/catalog/schema"}},
      {"dataplane/layers", {"dataplane/base", "dataplane/io", "dataplane/framing"}},
      {"dataplane/log", {"dataplane/base", "dataplane/io"}},
      {"dataplane/durable", {"dataplane/base", "dataplane/mqtt", "dataplane/log"}},
      {"dataplane/message", {"dataplane/base", "dataplane/mqtt"}},
      {"dataplane/stream",
       {"matcher", "dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/log"}},
      {"dataplane/runtime",
       {"matcher", "dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/views",
        "dataplane/catalog", "dataplane/log", "dataplane/stream"}},
      {"dataplane/session",
       {"matcher", "dataplane/base", "dataplane/io", "dataplane/access", "dataplane/log",
        "dataplane/durable", "dataplane/message", "dataplane/runtime"}},
      {"dataplane/cluster", {"dataplane/mqtt", "dataplane/log", "dataplane/stream"}},
      {"dataplane/persistence",
       {"dataplane/base", "dataplane/log", "dataplane/durable", "dataplane/message",
        "dataplane/runtime"}},
      {"dataplane/connections",
       {"dataplane/base", "dataplane/mqtt", "dataplane/runtime", "dataplane/session",
        "dataplane/persistence"}},
      {"dataplane/backlog",
       {"dataplane/log", "dataplane/durable", "dataplane/message", "dataplane/runtime",
        "dataplane/session", "dataplane/persistence"}},
      {"dataplane/validation",
       {"dataplane/base", "dataplane/mqtt", "dataplane/catalog/schema", "dataplane/catalog",
        "dataplane/log", "dataplane/durable", "dataplane/message", "dataplane/runtime",
        "dataplane/persistence"}},
      {"dataplane/routing",
       {"matcher", "dataplane/base", "dataplane/access", "dataplane/catalog", "dataplane/message",
        "dataplane/runtime", "dataplane/cluster", "dataplane/persistence", "dataplane/validation"}},
      {"dataplane/retained",
       {"matcher", "dataplane/base", "dataplane/durable", "dataplane/message", "dataplane/runtime",
        "dataplane/session", "dataplane/persistence", "dataplane/routing"}},
      {"dataplane/delivery",
       {"dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/log",
        "dataplane/durable", "dataplane/message", "dataplane/runtime", "dataplane/session",
        "dataplane/cluster", "dataplane/persistence", "dataplane/connections", "dataplane/backlog",
        "dataplane/validation", "dataplane/routing", "dataplane/retained"}},
      {"dataplane/streaming",
       {"matcher", "dataplane/base", "dataplane/access", "dataplane/log", "dataplane/message",
        "dataplane/stream", "dataplane/runtime", "dataplane/session", "dataplane/cluster",
        "dataplane/persistence", "dataplane/connections", "dataplane/routing",
        "dataplane/delivery"}},
      {"dataplane/view_engine",
       {"matcher", "dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/views",
        "dataplane/durable", "dataplane/message", "dataplane/runtime", "dataplane/persistence",
        "dataplane/validation", "dataplane/routing", "dataplane/retained"}},
      {"dataplane/admin",
       {"matcher", "dataplane/base", "dataplane/io", "dataplane/mqtt", "dataplane/access",
        "dataplane/catalog", "dataplane/message", "dataplane/runtime", "dataplane/session",
        "dataplane/persistence", "dataplane/connections", "dataplane/validation",
        "dataplane/routing", "dataplane/retained", "dataplane/delivery", "dataplane/streaming",
        "dataplane/view_engine"}},
      {"dataplane/protocols/mqtt",
       {"dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/message",
        "dataplane/runtime", "dataplane/session", "dataplane/persistence", "dataplane/connections",
        "dataplane/validation", "dataplane/routing", "dataplane/delivery"}},
      {"dataplane/shard",
       {"dataplane/base", "dataplane/io", "dataplane/log", "dataplane/durable", "dataplane/stream",
        "dataplane/runtime", "dataplane/persistence", "dataplane/connections", "dataplane/backlog",
        "dataplane/validation", "dataplane/routing", "dataplane/retained", "dataplane/delivery",
        "dataplane/streaming", "dataplane/view_engine", "dataplane/admin",
        "dataplane/protocols/mqtt"}},
      {"dataplane/node",
       {"dataplane/base", "dataplane/io", "dataplane/mqtt", "dataplane/runtime",
        "dataplane/cluster", "dataplane/routing", "dataplane/streaming", "dataplane/shard"}},
      {"dataplane/api",
       {"dataplane/base",           "dataplane/io",          "dataplane/uring",
        "dataplane/epoll",          "dataplane/disk",        "dataplane/tcp",
        "dataplane/dpdk",           "dataplane/mqtt",        "dataplane/framing",
        "dataplane/access",         "dataplane/views",       "dataplane/catalog",
        "dataplane/layers",         "dataplane/log",         "dataplane/durable",
        "dataplane/stream",         "dataplane/runtime",     "dataplane/cluster",
        "dataplane/persistence",    "dataplane/connections", "dataplane/validation",
        "dataplane/streaming",      "dataplane/view_engine", "dataplane/admin",
        "dataplane/protocols/mqtt", "dataplane/shard",       "dataplane/node"}},
      {"control/console", {}},
      {"control/common", {"matcher", "dataplane/base"}},
      {"control/config", {"dataplane/api", "control/common"}},
      {"control/routes", {"dataplane/api"}},
      {"control/store", {"dataplane/api", "control/common"}},
      {"control/rules", {"dataplane/access", "dataplane/api", "control/common", "control/store"}},
      {"control/import",
       {"matcher", "dataplane/access", "dataplane/api", "control/common", "control/rules"}},
      {"control/streams",
       {"matcher", "dataplane/base", "dataplane/stream", "control/common", "control/config",
        "control/store", "control/rules"}},
      {"control/views",
       {"dataplane/views", "dataplane/api", "control/common", "control/store", "control/rules",
        "control/streams"}},
      {"control/catalog",
       {"matcher", "dataplane/base", "dataplane/catalog/schema", "dataplane/catalog",
        "control/common", "control/store", "control/rules", "control/views"}},
      {"control/links/routing",
       {"matcher", "dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/api",
        "control/common"}},
      {"control/links/config",
       {"dataplane/io", "dataplane/mqtt", "dataplane/access", "control/common", "control/rules",
        "control/streams", "control/links/routing"}},
      {"control/links/spool", {"dataplane/base", "control/store", "control/links/routing"}},
      {"control/links/connection",
       {"dataplane/base", "dataplane/io", "dataplane/mqtt", "dataplane/api", "control/common",
        "control/links/routing", "control/links/config"}},
      {"control/links/endpoints",
       {"dataplane/base", "dataplane/mqtt", "dataplane/api", "control/common",
        "control/links/routing", "control/links/config", "control/links/spool",
        "control/links/connection"}},
      {"control/links",
       {"dataplane/api", "control/common", "control/store", "control/rules", "control/links/config",
        "control/links/connection", "control/links/endpoints"}},
      {"control/placement", {"dataplane/stream", "dataplane/node"}},
      {"control/net", {"dataplane/api"}},
      {"control/cluster",
       {"dataplane/stream", "dataplane/node", "dataplane/api", "control/common", "control/config",
        "control/store", "control/rules", "control/streams", "control/placement", "control/net"}},
      {"control/lint", {"control/common"}},
      {"control/discovery",
       {"dataplane/base", "dataplane/catalog", "control/common", "control/catalog",
        "control/lint"}},
      {"control/remote", {"dataplane/api", "control/common", "control/net"}},
      {"control/storage",
       {"dataplane/api", "control/common", "control/store", "control/streams", "control/views",
        "control/catalog", "control/links/spool", "control/links", "control/remote"}},
      {"control/metrics",
       {"dataplane/api", "control/rules", "control/streams", "control/views", "control/catalog",
        "control/links", "control/cluster"}},
      {"control/openapi", {"dataplane/base", "control/common"}},
      {"control/rest",
       {"matcher", "dataplane/access", "dataplane/stream", "dataplane/api", "control/console",
        "control/common", "control/config", "control/rules", "control/streams", "control/views",
        "control/catalog", "control/links", "control/net", "control/cluster", "control/lint",
        "control/discovery", "control/storage", "control/metrics", "control/openapi"}},
      {"control/doctor",
       {"dataplane/api", "control/common", "control/config", "control/cluster", "control/remote"}},
      {"control/demo", {"dataplane/mqtt", "dataplane/api", "control/remote"}},
      {"control/cli",
       {"matcher", "dataplane/api", "control/common", "control/config", "control/routes",
        "control/store", "control/rules", "control/import", "control/catalog", "control/links",
        "control/net", "control/cluster", "control/lint", "control/remote", "control/storage",
        "control/rest", "control/doctor", "control/demo"}},
      {"bench/load",
       {"dataplane/base", "dataplane/io", "dataplane/tcp", "dataplane/dpdk", "dataplane/mqtt",
        "dataplane/framing"}},
      {"control/main", {"control/remote", "control/cli", "bench/load"}},
      {"bench/compare", {"dataplane/io", "bench/load"}},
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
