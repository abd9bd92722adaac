// Whether a node may be drained, and what its drain waits for. Any thread.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataplane/cluster/metadata.h"
#include "dataplane/stream/directory.h"

namespace switchyard::cluster {

// Throws a Refusal if the live nodes that would remain cannot take the node's place.
void check_drain(const ClusterMetadata& metadata, const stream::Directory& directory, NodeId node,
                 bool is_forced);

// A sentence for each thing that is left to do, so none once the node is drained. `clients` is
// nothing if the node has not answered.
std::vector<std::string> drain_waits_for(const ClusterMetadata& metadata,
                                         const stream::Directory& directory, NodeId node,
                                         std::optional<std::uint64_t> clients);

}  // namespace switchyard::cluster
