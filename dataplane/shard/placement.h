// Assigns the logs and stored state of a data folder to the shards. Any thread.
#pragma once

#include "dataplane/durable/startup.h"
#include "dataplane/runtime/fabric.h"

#include "dataplane/cluster/metadata.h"

namespace switchyard {

// It refers to `fabric`. The logs of what has been deleted go where they will be dropped.
inline durable::Placement placement_for(const Fabric& fabric) {
  std::set<std::uint64_t> live;
  for (const auto& [id, stream] : fabric.settings.directory->streams) {
    live.insert(id);
    for (const auto& [name, subscription] : stream->subscriptions) live.insert(subscription->id);
  }
  return {fabric.shards(),
          [&fabric](Bytes name) { return fabric.owner_of(name); },
          [&fabric](const log::Name& name) -> std::optional<std::size_t> {
            if (const auto group = cluster::ReplicaGroup::of(name); group.is_internal())
              return group.slot() % fabric.shards();
            const stream::Directory& directory = *fabric.settings.directory;
            if (name.id > directory.last_id) return {};
            const auto id = static_cast<std::uint32_t>(name.id);
            if (name.kind == log::Kind::dead) return stream::owner_of(id, fabric.shards());
            const stream::Stream* const stream = directory.find(id);
            if (stream == nullptr) return 0;
            if (name.part >= stream->partitions()) return {};
            return stream->shard_of(name.part, fabric.shards());
          },
          {},
          [live, last_id = fabric.settings.directory->last_id](const log::Name& name) {
            return name.id <= last_id && !live.contains(name.id);
          },
          fabric.settings.node.has_value()};
}

}  // namespace switchyard
