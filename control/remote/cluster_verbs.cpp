// The verbs for the nodes of a cluster.
#include "control/remote/verbs.h"

namespace switchyard::remote {

void add_cluster_verbs(std::vector<Verb>& verbs) {
  const std::string path = "/nodes/{}";
  // clang-format off
  const Argument node = {"NAME", Use::path, "", "The node"};
  verbs.push_back({"node", "list", "List the nodes", "GET", "/nodes", {}, Output::list,
      {"name", "state", "address", "shards", "leads", "replicas", "out_of_sync", "clients"}});
  verbs.push_back({"node", "get", "Show a node", "GET", path, {node}});
  verbs.push_back({"node", "drain", "Move a node's replicas, clients and sessions to the others",
      "POST", path + "/drain",
      {node, {"--force", Use::query_switch, "force", "Even if streams then have fewer copies"}}});
  verbs.push_back({"node", "resume", "End a drain", "POST", path + "/resume", {node}});
  verbs.push_back({"node", "remove", "Remove a node that has stopped", "DELETE", path,
      {node, {"--force", Use::query_switch, "force", "Even if what only it has is lost"}}});
  // clang-format on
}

}  // namespace switchyard::remote
