// The routes for the nodes of a cluster. A broker that stands alone has none.
#include "control/cluster/cluster.h"
#include "control/cluster/drain.h"
#include "control/rest/route.h"

namespace switchyard {
namespace {

cluster::Cluster& cluster_of(const Call& call) {
  if (call.services.cluster == nullptr)
    throw Refusal(Status::not_found, "this broker stands alone, so it has no nodes; see --etcd");
  return *call.services.cluster;
}

// The nodes as of one moment, with what each says of itself.
class NodeList {
 public:
  NodeList(const Call& call, std::shared_ptr<const cluster::EtcdSnapshot> snapshot,
           const std::vector<std::string>& names)
      : cluster_(cluster_of(call)), snapshot_(std::move(snapshot)),
        directory_(call.services.streams.directory()),
        roles_(cluster::roles_of(snapshot_->metadata)),
        connected_(from_shards(call.services.broker.node_admin().connected())) {
    cluster::NodeSet asked;
    for (const std::string& name : names) asked.add(snapshot_->find(name));
    answers_ = cluster_.connector().call_each(asked & connected_, Json::Object{{"do", "describe"}},
                                              std::chrono::seconds(2));
    answers_.emplace(cluster_.self(), cluster_.describe_self());
  }

  Json describe(const std::string& name) const {
    const cluster::ClusterMetadata& metadata = snapshot_->metadata;
    const cluster::NodeId id = cluster::NodeMembership::id_of(*snapshot_, name);
    const cluster::NodeRoles& roles = roles_[id];
    Json::Array waits = waits_of(id);
    const bool is_empty = waits.empty();
    return Json::Object{{"name", name},
                        {"address", metadata.members[id].address},
                        {"state", !metadata.live.contains(id)       ? "down"
                                  : !metadata.draining.contains(id) ? "up"
                                  : is_empty                        ? "drained"
                                                                    : "draining"},
                        {"draining", metadata.draining.contains(id)},
                        {"waiting_for", std::move(waits)},
                        {"self", id == cluster_.self()},
                        {"connected", id == cluster_.self() || connected_.contains(id)},
                        {"runs_links", id == cluster::host_of_links(metadata)},
                        {"shards", metadata.members[id].shards},
                        {"leads", roles.leads},
                        {"replicas", roles.replicas},
                        {"out_of_sync", roles.out_of_sync},
                        {"clients", count_of(id, "clients")},
                        {"sessions", count_of(id, "sessions")}};
  }

 private:
  Json::Array waits_of(cluster::NodeId id) const {
    const cluster::ClusterMetadata& metadata = snapshot_->metadata;
    Json::Array waits;
    if (!(metadata.live & metadata.draining).contains(id)) return waits;
    std::optional<std::uint64_t> clients;
    if (const Json count = count_of(id, "clients"); count.dump() != "null")
      clients = Field(count).number(0, INT64_MAX);
    for (const std::string& each : cluster::drain_waits_for(metadata, *directory_, id, clients))
      waits.emplace_back(each);
    return waits;
  }

  // Null if the node has not answered.
  Json count_of(cluster::NodeId id, const char* name) const {
    const auto found = answers_.find(id);
    const Json* const answer =
        found != answers_.end() ? std::get_if<Json>(&found->second) : nullptr;
    return answer != nullptr ? Field(*answer).at(name).value() : Json();
  }

  const cluster::Cluster& cluster_;
  const std::shared_ptr<const cluster::EtcdSnapshot> snapshot_;
  const std::shared_ptr<const stream::Directory> directory_;
  const std::array<cluster::NodeRoles, cluster::kLastNode + 1> roles_;
  const cluster::NodeSet connected_;
  cluster::PeerConnector::Answers answers_;
};

HttpAnswer list_nodes(const Call& call) {
  const Slice slice = call.slice();
  if (call.services.cluster == nullptr) return page_answer({}, {});
  std::map<std::string, cluster::NodeId> names;
  const std::shared_ptr<const cluster::EtcdSnapshot> snapshot = call.services.cluster->snapshot();
  for (const auto& [id, record] : snapshot->nodes) names[record.member.name] = id;
  const Listing<std::string> page = page_of_keys(names, slice);
  const NodeList nodes(call, snapshot, page.items);
  return list_answer(page, [&](const std::string& name) { return nodes.describe(name); });
}

HttpAnswer get_node(const Call& call) {
  const NodeList nodes(call, cluster_of(call).snapshot(), {call.subject});
  return json_answer(nodes.describe(call.subject));
}

HttpAnswer drain_node(const Call& call) {
  const bool is_forced = call.query.flag("force").value_or(false);
  if (cluster_of(call).membership().drain(call.subject, is_forced,
                                          *call.services.streams.directory()))
    call.audit("node.drain", call.subject, is_forced ? "by force" : "");
  return get_node(call);
}

HttpAnswer resume_node(const Call& call) {
  if (cluster_of(call).membership().resume(call.subject))
    call.audit("node.resume", call.subject, "");
  return get_node(call);
}

HttpAnswer remove_node(const Call& call) {
  const bool is_forced = call.query.flag("force").value_or(false);
  cluster_of(call).membership().remove(call.subject, is_forced, *call.services.streams.directory());
  call.audit("node.remove", call.subject, is_forced ? "by force" : "");
  return {};
}

}  // namespace

std::vector<ApiRoute> cluster_routes() {
  // clang-format off
  return {
      {"GET", "/v1/nodes", Role::read, scope::kHere, "The nodes of the cluster", list_nodes,
       "Node[]"},
      {"GET", "/v1/nodes/{name}", Role::read, scope::kHere, "One node", get_node, "Node"},
      {"DELETE", "/v1/nodes/{name}", Role::admin, scope::kHere, "Remove a node that has stopped",
       remove_node, "", {"force"}},
      {"POST", "/v1/nodes/{name}/drain", Role::admin, scope::kHere,
       "Move a node's replicas, clients and sessions to the others", drain_node, "Node",
       {"force"}},
      {"POST", "/v1/nodes/{name}/resume", Role::admin, scope::kHere, "End a drain",
       resume_node, "Node"},
  };
  // clang-format on
}

}  // namespace switchyard
