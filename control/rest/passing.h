// A request of the REST API, and its answer, as they pass between nodes. The first node has checked
// the token. Any thread but a shard's.
#pragma once

#include "control/cluster/cluster.h"
#include "control/rest/route.h"

namespace switchyard {

// It throws a Refusal if no answer comes.
HttpAnswer pass_on(cluster::NodeId node, std::string_view method, const Call& call);

struct Poll {
  std::map<cluster::NodeId, Json> bodies;  // Of those that answer with 200.
  std::optional<Refusal> failure;          // If one does not answer.
};
// A GET, to all other live nodes at once.
Poll ask_others(const std::string& target, const Call& call);

// For the node that gets it.
struct PassedRequest {
  HttpRequest request;
  Token token;
};
PassedRequest read_passed(const Field& passed);
Json describe_passed(const HttpAnswer& answer);

}  // namespace switchyard
