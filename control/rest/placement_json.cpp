#include "control/rest/placement_json.h"

namespace switchyard {

void add_placement(Json::Object& object, const cluster::Chart& chart, cluster::Unit unit) {
  const cluster::Assignment* const found = chart.find(unit);
  const cluster::Assignment assignment = found != nullptr ? *found : cluster::Assignment();
  const auto names_of = [&](cluster::NodeSet nodes) {
    std::set<std::string> names;
    for (const cluster::NodeId node : nodes& chart.known) names.insert(chart.members[node].name);
    return Json::Array(names.begin(), names.end());
  };
  const cluster::NodeId leader = chart.leader_of(assignment);
  object.insert(
      object.end(),
      {{"leader", chart.live.contains(leader) ? Json(chart.members[leader].name) : Json()},
       {"epoch", assignment.epoch},
       {"replicas", names_of(assignment.replicas)},
       {"in_sync", names_of(assignment.in_sync)}});
}

void add_replication(Json::Object& object, const cluster::Chart& chart,
                     const stream::Stream& stream) {
  const std::uint32_t replicas =
      placement::replicas_among(stream.replicas, placement::population_of(chart));
  Json::Object defaults;
  if (stream.replicas == 0) defaults.push_back({"replicas", replicas});
  if (stream.min_in_sync == 0)
    defaults.push_back({"min_in_sync", placement::min_in_sync_among(0, replicas)});
  object.insert(object.end(), defaults.begin(), defaults.end());
  object.push_back({"defaults", std::move(defaults)});
}

}  // namespace switchyard
