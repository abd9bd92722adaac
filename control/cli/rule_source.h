// Where a broker's rules come from: its own SQLite file, or the cluster that it joins. The main
// thread only.
#pragma once

#include "control/cli/registries.h"
#include "control/cli/serve.h"
#include "control/cluster/cluster.h"

namespace switchyard {

struct RuleSource {
  static Result<RuleSource> open(const ServeOptions& options, std::size_t shards,
                                 cluster::Warn warn);

  Store& store() const { return cluster ? cluster->store() : *file; }
  // From then on, they follow the cluster.
  Result<> load(Registries& registries, const std::filesystem::path& initial_rules) const;

  std::unique_ptr<Store> file;
  std::unique_ptr<cluster::Cluster> cluster;  // Null for a broker that stands alone.
};

// Whether SIGTERM or SIGINT is pending. Only a node of a cluster can wait long to start.
bool is_told_to_stop();

}  // namespace switchyard
