// A request of the REST API, and its answer, as one node forwards them to another. The first node
// has checked the token. Any thread but a shard's.
#pragma once

#include "control/cluster/cluster.h"
#include "control/rest/route.h"

namespace switchyard {

// It throws a Refusal if no answer comes.
HttpAnswer forward_to(cluster::NodeId node, std::string_view method, const Call& call);

struct NodeAnswers {
  std::map<cluster::NodeId, Json> bodies;  // Of those that answer with 200.
  std::optional<Refusal> failure;          // If one does not answer.
};
// A GET, to all other live nodes at once.
NodeAnswers get_from_others(const std::string& target, const Call& call);

// For the node that gets it.
struct ForwardedRequest {
  std::string method;
  std::string target;
  std::string body;
  Token token;
};
ForwardedRequest read_forwarded(const Field& forwarded);
Json describe_forwarded_answer(const HttpAnswer& answer);

}  // namespace switchyard
