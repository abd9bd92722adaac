#include "control/rest/placement_json.h"

namespace switchyard {

void add_placement(Json::Object& object, const cluster::ClusterMetadata& metadata,
                   cluster::ReplicaGroup group) {
  const cluster::Assignment* const found = metadata.find(group);
  const cluster::Assignment assignment = found != nullptr ? *found : cluster::Assignment();
  const auto names_of = [&](cluster::NodeSet nodes) {
    std::set<std::string> names;
    for (const cluster::NodeId node : nodes& metadata.known)
      names.insert(metadata.members[node].name);
    return Json::Array(names.begin(), names.end());
  };
  const cluster::NodeId leader = metadata.leader_of(assignment);
  object.insert(
      object.end(),
      {{"leader", metadata.live.contains(leader) ? Json(metadata.members[leader].name) : Json()},
       {"epoch", assignment.epoch},
       {"replicas", names_of(assignment.replicas)},
       {"in_sync", names_of(assignment.in_sync)}});
}

void add_replication(Json::Object& object, const cluster::ClusterMetadata& metadata,
                     const stream::Stream& stream) {
  const std::uint32_t replicas =
      placement::replicas_among(stream.replicas, placement::population_of(metadata));
  Json::Object defaults;
  if (stream.replicas == 0) defaults.push_back({"replicas", replicas});
  if (stream.min_in_sync == 0)
    defaults.push_back({"min_in_sync", placement::min_in_sync_among(0, replicas)});
  object.insert(object.end(), defaults.begin(), defaults.end());
  object.push_back({"defaults", std::move(defaults)});
}

}  // namespace switchyard
