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
      {"dataplane/durable", {"dataplane/base", "dataplane/io", "dataplane/mqtt", "dataplane/log"}},
      {"dataplane/message", {"dataplane/base", "dataplane/mqtt"}},
      {"dataplane/stream",
       {"matcher", "dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/log"}},
      {"dataplane/values",
       {"matcher", "dataplane/base", "dataplane/io", "dataplane/tcp/ip", "dataplane/mqtt",
        "dataplane/framing", "dataplane/access", "dataplane/log", "dataplane/durable"}},
      {"dataplane/runtime",
       {"matcher", "dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/views",
        "dataplane/catalog", "dataplane/log", "dataplane/stream", "dataplane/values"}},
      {"dataplane/session",
       {"matcher", "dataplane/base", "dataplane/io", "dataplane/access", "dataplane/log",
        "dataplane/durable", "dataplane/message", "dataplane/values", "dataplane/runtime"}},
      {"dataplane/cluster",
       {"dataplane/base", "dataplane/mqtt", "dataplane/log", "dataplane/durable",
        "dataplane/stream"}},
      {"dataplane/persistence",
       {"dataplane/base", "dataplane/log", "dataplane/durable", "dataplane/message",
        "dataplane/values", "dataplane/runtime"}},
      {"dataplane/connections",
       {"dataplane/base", "dataplane/io", "dataplane/mqtt", "dataplane/values", "dataplane/runtime",
        "dataplane/session", "dataplane/persistence"}},
      {"dataplane/backlog",
       {"dataplane/log", "dataplane/durable", "dataplane/message", "dataplane/runtime",
        "dataplane/session", "dataplane/persistence"}},
      {"dataplane/validation",
       {"dataplane/base", "dataplane/mqtt", "dataplane/catalog/schema", "dataplane/catalog",
        "dataplane/log", "dataplane/durable", "dataplane/message", "dataplane/values",
        "dataplane/runtime", "dataplane/persistence"}},
      {"dataplane/routing",
       {"matcher", "dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/catalog",
        "dataplane/message", "dataplane/runtime", "dataplane/cluster", "dataplane/persistence",
        "dataplane/validation"}},
      {"dataplane/retained",
       {"matcher", "dataplane/base", "dataplane/durable", "dataplane/message", "dataplane/runtime",
        "dataplane/session", "dataplane/persistence", "dataplane/routing"}},
      {"dataplane/delivery",
       {"dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/log",
        "dataplane/durable", "dataplane/message", "dataplane/runtime", "dataplane/session",
        "dataplane/persistence", "dataplane/connections", "dataplane/backlog",
        "dataplane/validation", "dataplane/routing", "dataplane/retained"}},
      {"dataplane/streaming",
       {"matcher", "dataplane/base", "dataplane/log", "dataplane/message", "dataplane/stream",
        "dataplane/runtime", "dataplane/session", "dataplane/cluster", "dataplane/persistence",
        "dataplane/connections", "dataplane/routing", "dataplane/delivery"}},
      {"dataplane/view_engine",
       {"matcher", "dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/views",
        "dataplane/durable", "dataplane/message", "dataplane/runtime", "dataplane/persistence",
        "dataplane/validation", "dataplane/routing", "dataplane/retained"}},
      {"dataplane/admin",
       {"matcher", "dataplane/base", "dataplane/io", "dataplane/mqtt", "dataplane/access",
        "dataplane/catalog", "dataplane/message", "dataplane/values", "dataplane/runtime",
        "dataplane/persistence", "dataplane/connections", "dataplane/validation",
        "dataplane/routing", "dataplane/retained", "dataplane/delivery", "dataplane/streaming"}},
      {"dataplane/protocols/mqtt",
       {"dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/message",
        "dataplane/values", "dataplane/runtime", "dataplane/session", "dataplane/persistence",
        "dataplane/connections", "dataplane/validation", "dataplane/routing",
        "dataplane/delivery"}},
      {"dataplane/peers",
       {"dataplane/io", "dataplane/runtime", "dataplane/cluster", "dataplane/persistence",
        "dataplane/connections", "dataplane/streaming"}},
      {"dataplane/replication",
       {"dataplane/cluster", "dataplane/persistence", "dataplane/delivery", "dataplane/streaming",
        "dataplane/peers"}},
      {"dataplane/forwarding",
       {"dataplane/base", "dataplane/values", "dataplane/cluster", "dataplane/persistence",
        "dataplane/routing", "dataplane/retained", "dataplane/delivery", "dataplane/view_engine",
        "dataplane/peers", "dataplane/replication"}},
      {"dataplane/ownership",
       {"dataplane/base", "dataplane/cluster", "dataplane/persistence", "dataplane/backlog",
        "dataplane/routing", "dataplane/delivery", "dataplane/protocols/mqtt", "dataplane/peers",
        "dataplane/replication", "dataplane/forwarding"}},
      {"dataplane/link_log", {"dataplane/values", "dataplane/replication"}},
      {"dataplane/shard",
       {"dataplane/base",           "dataplane/io",          "dataplane/log",
        "dataplane/durable",        "dataplane/stream",      "dataplane/values",
        "dataplane/runtime",        "dataplane/cluster",     "dataplane/persistence",
        "dataplane/connections",    "dataplane/backlog",     "dataplane/validation",
        "dataplane/routing",        "dataplane/retained",    "dataplane/delivery",
        "dataplane/streaming",      "dataplane/view_engine", "dataplane/admin",
        "dataplane/protocols/mqtt", "dataplane/replication", "dataplane/ownership",
        "dataplane/link_log"}},
      {"dataplane/broker",
       {"dataplane/base", "dataplane/tcp", "dataplane/dpdk", "dataplane/layers", "dataplane/values",
        "dataplane/runtime", "dataplane/persistence", "dataplane/admin",
        "dataplane/protocols/mqtt"}},
      {"dataplane/api",
       {"matcher",
        "dataplane/base",
        "dataplane/io",
        "dataplane/uring",
        "dataplane/epoll",
        "dataplane/disk",
        "dataplane/tcp/ip",
        "dataplane/mqtt",
        "dataplane/access",
        "dataplane/views",
        "dataplane/catalog",
        "dataplane/layers",
        "dataplane/log",
        "dataplane/durable",
        "dataplane/stream",
        "dataplane/values",
        "dataplane/runtime",
        "dataplane/session",
        "dataplane/cluster",
        "dataplane/persistence",
        "dataplane/connections",
        "dataplane/validation",
        "dataplane/retained",
        "dataplane/delivery",
        "dataplane/streaming",
        "dataplane/view_engine",
        "dataplane/admin",
        "dataplane/protocols/mqtt",
        "dataplane/peers",
        "dataplane/replication",
        "dataplane/link_log",
        "dataplane/shard",
        "dataplane/broker"}},
      {"control/console", {}},
      {"control/common", {"matcher", "dataplane/base"}},
      {"control/config", {"dataplane/api", "control/common"}},
      {"control/store", {"dataplane/api", "control/common"}},
      {"control/rules",
       {"dataplane/base", "dataplane/access", "dataplane/values", "dataplane/api", "control/common",
        "control/store"}},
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
       {"matcher", "dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/values",
        "control/common"}},
      {"control/links/config",
       {"dataplane/io", "dataplane/mqtt", "dataplane/access", "dataplane/cluster", "control/common",
        "control/rules", "control/streams", "control/links/routing"}},
      {"control/links/spool",
       {"dataplane/values", "dataplane/api", "control/links/routing", "control/links/config"}},
      {"control/links/connection",
       {"dataplane/base", "dataplane/io", "dataplane/mqtt", "dataplane/values", "dataplane/api",
        "control/common", "control/links/routing", "control/links/config"}},
      {"control/links/endpoints",
       {"dataplane/base", "dataplane/mqtt", "dataplane/access", "dataplane/api", "control/common",
        "control/links/routing", "control/links/config", "control/links/spool",
        "control/links/connection"}},
      {"control/links/migration",
       {"dataplane/base", "control/store", "control/links/routing", "control/links/spool"}},
      {"control/links",
       {"dataplane/api", "control/common", "control/store", "control/rules", "control/links/config",
        "control/links/connection", "control/links/endpoints", "control/links/migration"}},
      {"control/placement", {"dataplane/stream", "dataplane/cluster"}},
      {"control/net", {"dataplane/base", "dataplane/api"}},
      {"control/cluster",
       {"dataplane/base", "dataplane/stream", "dataplane/cluster", "dataplane/api",
        "control/common", "control/config", "control/store", "control/rules", "control/streams",
        "control/placement", "control/net"}},
      {"control/lint", {"control/common"}},
      {"control/discovery",
       {"dataplane/base", "dataplane/catalog", "control/common", "control/catalog",
        "control/lint"}},
      {"control/remote", {"dataplane/base", "dataplane/api", "control/common", "control/net"}},
      {"control/storage",
       {"dataplane/api", "control/common", "control/store", "control/streams", "control/views",
        "control/catalog", "control/links/migration", "control/links", "control/remote"}},
      {"control/metrics",
       {"dataplane/api", "control/rules", "control/streams", "control/views", "control/catalog",
        "control/links", "control/cluster"}},
      {"control/openapi", {"dataplane/base", "control/common"}},
      {"control/rest",
       {"matcher",          "dataplane/base",    "dataplane/access", "dataplane/stream",
        "dataplane/values", "dataplane/api",     "control/console",  "control/common",
        "control/config",   "control/rules",     "control/streams",  "control/views",
        "control/catalog",  "control/links",     "control/net",      "control/cluster",
        "control/lint",     "control/discovery", "control/storage",  "control/metrics",
        "control/openapi"}},
      {"control/doctor",
       {"dataplane/api", "control/common", "control/config", "control/cluster", "control/remote"}},
      {"control/demo", {"dataplane/mqtt", "dataplane/api", "control/remote"}},
      {"control/cli",
       {"matcher", "dataplane/api", "control/common", "control/config", "control/store",
        "control/rules", "control/import", "control/catalog", "control/links", "control/net",
        "control/cluster", "control/lint", "control/remote", "control/storage", "control/rest",
        "control/doctor", "control/demo"}},
      {"bench/workload", {"dataplane/base", "dataplane/io", "dataplane/mqtt"}},
      {"bench/network",
       {"dataplane/base", "dataplane/io", "dataplane/tcp", "dataplane/dpdk", "dataplane/framing",
        "bench/workload"}},
      {"bench/report", {"dataplane/base", "bench/workload"}},
      {"bench/load",
       {"dataplane/base", "dataplane/mqtt", "bench/workload", "bench/network", "bench/report"}},
      {"control/main", {"control/remote", "control/cli", "bench/load"}},
      {"bench/floor",
       {"dataplane/base", "dataplane/io", "dataplane/mqtt", "dataplane/framing", "bench/workload"}},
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

// What each file or folder includes.
using Graph = std::map<std::string, std::set<std::string>>;

std::string folder_of(const std::string& file) { return fs::path(file).parent_path(); }

// Every source of the project, by its path from the top, with the project's headers that it
// includes.
const Graph& sources() {
  static const Graph all = [] {
    constexpr std::string_view kOwn = "#include \"";
    const std::set<fs::path> languages{".h", ".cpp", ".py", ".ts", ".tsx", ".mjs"};
    Graph found;
    for (const char* top : {"matcher", "dataplane", "control", "bench", "tests"}) {
      for (fs::recursive_directory_iterator at(fs::path(SWITCHYARD_SOURCE_DIR) / top), end;
           at != end; ++at) {
        if (at->path().filename() == "node_modules") at.disable_recursion_pending();
        if (!languages.contains(at->path().extension())) continue;
        std::set<std::string>& included =
            found[at->path().lexically_relative(SWITCHYARD_SOURCE_DIR)];
        std::ifstream source(at->path());
        for (std::string line; std::getline(source, line);) {
          if (line.starts_with(kOwn))
            included.insert(line.substr(kOwn.size(), line.find('"', kOwn.size()) - kOwn.size()));
        }
      }
    }
    return found;
  }();
  return all;
}

// All that `start` leads to in one step or more.
std::set<std::string> reached_from(const std::string& start, const Graph& graph) {
  std::set<std::string> reached;
  for (std::vector<std::string> open{start}; !open.empty();) {
    const auto steps = graph.find(open.back());
    open.pop_back();
    if (steps == graph.end()) continue;
    for (const std::string& next : steps->second) {
      if (reached.insert(next).second) open.push_back(next);
    }
  }
  return reached;
}

Folders folders_in_cycles(const Graph& files) {
  Graph folders;
  for (const auto& [file, headers] : files) {
    for (const std::string& header : headers) {
      if (folder_of(header) != folder_of(file)) folders[folder_of(file)].insert(folder_of(header));
    }
  }
  Folders found;
  for (const auto& [folder, included] : folders) {
    if (reached_from(folder, folders).contains(folder)) found.insert(folder);
  }
  return found;
}

TEST(Layout, NoFoldersFormACycle) { EXPECT_EQ(folders_in_cycles(sources()), Folders{}); }

TEST(Layout, TheCheckNoticesACycle) {
  Graph files = sources();
  files.at("dataplane/persistence/commits.cpp").insert("dataplane/routing/router.h");
  EXPECT_EQ(folders_in_cycles(files),
            (Folders{"dataplane/persistence", "dataplane/validation", "dataplane/routing"}));
}

TEST(Layout, OnlyTheWiringAndTheSimulatorKnowTheShard) {
  Folders knowing;
  for (const auto& [file, headers] : sources()) {
    if (headers.contains("dataplane/shard/shard.h")) knowing.insert(folder_of(file));
  }
  EXPECT_EQ(knowing, (Folders{"dataplane/shard", "tests/simulator"}));
}

// So an edit to one of these recompiles nothing in control/. Every module is built on the first
// two.
TEST(Layout, TheControlPlaneSeesNoModuleOfAShardAndNoBackEnd) {
  const Folders hidden{"dataplane/runtime", "dataplane/message", "dataplane/broker",
                       "dataplane/uring",   "dataplane/epoll",   "dataplane/dpdk",
                       "dataplane/tcp"};
  ASSERT_TRUE(
      reached_from("control/cli/serve.cpp", sources()).contains("dataplane/values/stats.h"));
  for (const auto& [file, headers] : sources()) {
    if (!file.starts_with("control/")) continue;
    for (const std::string& header : reached_from(file, sources()))
      EXPECT_FALSE(hidden.contains(folder_of(header))) << file << " reaches " << header;
  }
}

TEST(Layout, NoFolderHasMoreThanFortySources) {
  std::map<std::string, int> counts;
  for (const auto& [file, headers] : sources()) ++counts[folder_of(file)];
  for (const auto& [folder, count] : counts) EXPECT_LE(count, 40) << folder;
}

TEST(Layout, IncludesRunOneWay) {
  std::size_t checked = 0;
  for (const auto& [file, headers] : sources()) {
    if (file.starts_with("tests/") || file.starts_with("bench/micro/") ||
        !(file.ends_with(".h") || file.ends_with(".cpp")))
      continue;
    const std::string folder = folder_of(file);
    ASSERT_TRUE(rules().contains(folder)) << folder << " has no rule";
    EXPECT_EQ(breaches(folder, std::ifstream(fs::path(SWITCHYARD_SOURCE_DIR) / file)),
              std::vector<std::string>{})
        << file;
    ++checked;
  }
  EXPECT_GT(checked, rules().size());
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
