#include "control/cli/rule_source.h"

#include <fmt/core.h>

#include <csignal>

#include "control/store/data_folder.h"
#include "control/store/sqlite_store.h"

namespace switchyard {

bool is_told_to_stop() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGTERM) == 1 || sigismember(&pending, SIGINT) == 1;
}

Result<RuleSource> RuleSource::open(const ServeOptions& options, std::size_t shards,
                                    cluster::Warn warn) {
  const std::filesystem::path identity = options.data_folder / DataFolder::kIdentity;
  if (std::error_code unknown;
      !options.cluster.is_on() && std::filesystem::exists(identity, unknown)) {
    return Error{
        fmt::format("the data folder is that of a cluster's node: give --etcd, or remove {} to run "
                    "it alone, with only the replicas that it has",
                    identity.string())};
  }
  Result<std::unique_ptr<Store>> file =
      open_sqlite_store(options.data_folder / DataFolder::kDatabase);
  if (!file) return file.error();
  RuleSource source{std::move(*file)};
  if (!options.cluster.is_on()) return source;
  Result<std::unique_ptr<cluster::Cluster>> joined = cluster::Cluster::join(
      {options.cluster, options.data_folder, shards, std::move(warn), is_told_to_stop},
      *source.file);
  if (!joined) return joined.error();
  source.cluster = std::move(*joined);
  return source;
}

// Nodes that start together may each try to apply the initial rules. All but one load them instead.
Result<> RuleSource::load(Registries& registries,
                          const std::filesystem::path& initial_rules) const {
  if (!cluster) return registries.load(initial_rules);
  try {
    cluster->store().change([&] { or_refuse(registries.load(initial_rules), Status::failed); });
  } catch (const Refusal& refusal) {
    return Error{refusal.what()};
  }
  cluster->store().follow_with(std::bind_front(&Registries::follow, &registries));
  return {};
}

}  // namespace switchyard
