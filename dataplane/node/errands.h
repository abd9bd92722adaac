// What the control plane may ask of a node's shards. What these are given must outlive them.
#pragma once

#include "dataplane/io/transport.h"
#include "dataplane/node/commons.h"
#include "dataplane/shard/fabric.h"

namespace switchyard::node {

// `commons` must outlive the shards. They begin with `chart`.
NodeSettings settings_for(Commons& commons, std::shared_ptr<const Chart> chart, const Clock& clock);
// Of the notes that a shard is to start with. It refuses a lineage of a later version, which a
// replica would take for none, and replace.
Result<> check_lineages(const std::map<std::uint64_t, std::string>& metadata);

Task install(std::shared_ptr<const Chart> chart);
// For the shard that dialled, or else for the one with the dialler's number modulo this node's.
Task admit(io::Handle handle, Greeting greeting);
Task note_failed_dial(NodeId node);

// For every shard. The gauges then have what each connected leader had at the call, or later.
Task refresh_figures();
// After a fence: ends once all that the shard has taken for the stream has been acknowledged.
Task drain_stream(stream::StreamId id, std::string& error);
// The nodes to which this shard has a trunk.
Task connected_nodes(NodeSet& nodes);

}  // namespace switchyard::node
