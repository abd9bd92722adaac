#include "control/rest/cluster_routing.h"

#include <thread>

#include "control/common/encodings.h"

namespace switchyard {
namespace {

using cluster::NodeId;

constexpr Duration kLongestLeaderWait = std::chrono::seconds(3);
constexpr Duration kBetweenLooks = std::chrono::milliseconds(10);

// `Api::answer_node` reads it on the other node, and gives what `answer_in` reads.
Json describe_forwarded(std::string_view method, const std::string& target, const Call& call) {
  return Json::Object{{"do", "request"},
                      {"method", method},
                      {"target", target},
                      {"actor", call.actor},
                      {"role", kRoleNames[static_cast<std::size_t>(call.role)]},
                      {"body", method == "GET" ? "" : call.body.dump()}};
}

HttpAnswer answer_in(const Json& forwarded) {
  const Field answer(forwarded);
  return {static_cast<Status>(answer.at("status").number(200, 599)),
          answer.at("content_type").text(), answer.at("body").text()};
}

// It throws a Refusal if no answer comes. A pull may wait for half a minute.
HttpAnswer forward_to(NodeId node, std::string_view method, const Call& call) {
  return answer_in(call.services.cluster->connector().call(
      node, describe_forwarded(method, call.target, call), std::chrono::seconds(40)));
}

struct NodeAnswers {
  std::map<NodeId, Json> bodies;   // Of those that answer with 200.
  std::optional<Refusal> failure;  // If one does not answer.
};

// A GET, to all other live nodes at once.
NodeAnswers get_from_others(const std::string& target, const Call& call) {
  const cluster::Cluster& cluster = *call.services.cluster;
  NodeAnswers others;
  for (const auto& [node, outcome] : cluster.connector().call_each(
           cluster.others(), describe_forwarded("GET", target, call), std::chrono::seconds(10))) {
    if (const Refusal* const failure = std::get_if<Refusal>(&outcome)) {
      others.failure.emplace(*failure);
    } else if (const HttpAnswer answer = answer_in(std::get<Json>(outcome));
               answer.status == Status::ok) {
      others.bodies[node] = Json::parse(answer.body);
    }
  }
  return others;
}

// A client that has moved is still remembered where it was.
int presence_of(const Field& item) {
  const auto has = [&](const char* name) { return item.find(name) && item.at(name).flag(); };
  return has("connected") ? 2 : has("has_session") ? 1 : 0;
}

// As in the cursors of the two lists.
std::string key_of_item(const Field& item) {
  const std::optional<Field> id = item.find("id");
  return id ? id->text() : item.at("client_id").text() + '\0' + item.at("filter").text();
}

// A node's page says nothing of what follows its `next`, so the merged one ends there at the
// latest.
HttpAnswer merge_pages(const ApiRoute& route, const Call& call) {
  Json own = Json::parse(route.handle(call).body);
  std::map<NodeId, Json> pages = get_from_others(call.target, call).bodies;
  pages[call.services.cluster->self()] = std::move(own);
  std::map<std::string, const Json*> items;
  std::optional<std::string> end;
  for (const auto& [node, page] : pages) {
    for (const Field& item : Field(page).at("items").items(kLongestPage)) {
      const Json*& kept = items[key_of_item(item)];
      if (kept == nullptr || presence_of(item) > presence_of(Field(*kept))) kept = &item.value();
    }
    const std::optional<Field> next = Field(page).find("next");
    if (const auto key = next ? from_hex(next->text()) : std::nullopt; key && (!end || *key < *end))
      end = key;
  }
  if (end) items.erase(items.upper_bound(*end), items.end());
  const Listing<std::string> keys = page_of_keys(items, {.limit = call.slice().limit});
  Json::Array merged;
  for (const std::string& key : keys.items) merged.push_back(*items.at(key));
  return page_answer(std::move(merged), keys.next ? keys.next : end);
}

struct Holder {
  NodeId node;
  bool has_session;
};

Holder find_client(const Call& call) {
  NodeId holder = call.services.cluster->self();
  const std::optional<ClientReport> own = from_shards(call.mqtt_admin().client(call.subject));
  if (own && own->connected) return {holder, true};
  int best = !own ? -1 : own->has_session ? 1 : 0;
  const std::string target =
      call.target.substr(0, call.target.find_first_of("/?", Bytes("/v1/clients/").size()));
  const NodeAnswers others = get_from_others(target, call);
  for (const auto& [node, client] : others.bodies) {
    if (const int presence = presence_of(Field(client)); presence > best)
      std::tie(holder, best) = std::pair(node, presence);
  }
  // The node that is silent may have it.
  if (best < 1 && others.failure) throw Refusal(Status::unavailable, others.failure->what());
  return {holder, best >= 1};
}

// While its partition changes leader, a persistent session is on no node. So a client counts as
// having none only if one leader served that partition before and after the search.
NodeId holder_of_client(const Call& call) {
  const cluster::Cluster& cluster = *call.services.cluster;
  const Instant end = SteadyClock().now() + kLongestLeaderWait;
  for (NodeId served_before = cluster::kNoNode; SteadyClock().now() < end;) {
    const Holder holder = find_client(call);
    if (holder.has_session) return holder.node;
    const std::shared_ptr<const cluster::EtcdSnapshot> snapshot = cluster.snapshot();
    const NodeId leader = snapshot->metadata.leader_of(
        cluster::ReplicaGroup::of_sessions(snapshot->metadata.partition_of(call.subject)));
    const bool serves =
        leader != cluster::kNoNode && cluster.serves_partition_of(leader, call.subject);
    if (serves && leader == served_before) return holder.node;
    served_before = serves ? leader : cluster::kNoNode;
    if (!serves) std::this_thread::sleep_for(kBetweenLooks);
  }
  throw Refusal(Status::unavailable, "the client's session partition has no leader at present");
}

// A leader that is new, or has just taken over, needs a moment.
NodeId await_leader(const Call& call, cluster::ReplicaGroup group, const Counter& is_own) {
  const cluster::Cluster& cluster = *call.services.cluster;
  const Instant end = SteadyClock().now() + kLongestLeaderWait;
  for (; SteadyClock().now() < end; std::this_thread::sleep_for(kBetweenLooks)) {
    const std::shared_ptr<const cluster::EtcdSnapshot> snapshot = cluster.snapshot();
    const NodeId leader = snapshot->metadata.leader_of(group);
    if (leader == cluster.self() ? is_own.get() != 0
                                 : snapshot->metadata.live.contains(leader) && !call.is_forwarded)
      return leader;
  }
  throw Refusal(Status::unavailable,
                std::string(group.is_subscription() ? "the subscription" : "the partition") +
                    " has no leader with enough replicas at present");
}

NodeId leader_of_partition(const Call& call) {
  const std::shared_ptr<const StreamSnapshot> snapshot = call.snapshot();
  const stream::Stream& stream = snapshot->stream_at(call.subject);
  const std::uint32_t partition = call.partition_of(stream);
  return await_leader(call, {stream.id, partition}, stream.gauges[partition]->is_own);
}

NodeId leader_of_subscription(const Call& call) {
  const std::shared_ptr<const StreamSnapshot> snapshot = call.snapshot();
  const stream::Subscription& subscription = snapshot->subscription_at(call.subject);
  return await_leader(call, cluster::ReplicaGroup::of_subscription(subscription.id),
                      subscription.gauge->is_own);
}

NodeId node_for(const ApiRoute& route, const Call& call) {
  const Scope::Node node = route.scope.node;
  if (node == Scope::Node::of_partition) return leader_of_partition(call);
  if (node == Scope::Node::of_subscription) return leader_of_subscription(call);
  return call.services.cluster->self();
}

HttpAnswer run_here(const ApiRoute& route, const Call& call) {
  if (route.scope.needs_figures) from_shards(call.services.broker.node_admin().refresh_gauges());
  if (!route.scope.changes_rules) return route.handle(call);
  HttpAnswer answer;
  call.services.cluster->change([&] { answer = route.handle(call); });
  return answer;
}

bool shows_no_session(const HttpAnswer& answer) {
  if (answer.status != Status::ok) return answer.status == Status::not_found;
  const Json body = Json::parse(answer.body);
  const std::optional<Field> has_session = Field(body).find("has_session");
  return has_session && !has_session->flag();
}

// A session may move between the search for it and the call, which then does nothing.
HttpAnswer run_for_client(const ApiRoute& route, const Call& call) {
  for (NodeId node = holder_of_client(call);;) {
    const NodeId asked = node;
    const auto has_moved = [&] { return (node = holder_of_client(call)) != asked; };
    try {
      HttpAnswer answer = asked == call.services.cluster->self()
                              ? run_here(route, call)
                              : forward_to(asked, route.method, call);
      if (!(answer.status == Status::unavailable || shows_no_session(answer)) || !has_moved())
        return answer;
    } catch (const Refusal& refusal) {
      if (refusal.status != Status::not_found || !has_moved()) throw;
    }
  }
}

}  // namespace

HttpAnswer run_in_cluster(const ApiRoute& route, const Call& call) {
  const cluster::Cluster& cluster = *call.services.cluster;
  if (route.scope.node == Scope::Node::every && !call.is_forwarded) return merge_pages(route, call);
  if (route.scope.node == Scope::Node::of_client && !call.is_forwarded)
    return run_for_client(route, call);
  if (route.scope.node == Scope::Node::of_links && !call.is_forwarded) {
    const NodeId host = cluster::host_of_links(cluster.snapshot()->metadata);
    if (cluster.others().contains(host)) return forward_to(host, route.method, call);
  }
  const NodeId node = node_for(route, call);
  if (node == cluster.self()) return run_here(route, call);
  HttpAnswer answer = forward_to(node, route.method, call);
  const bool has_moved = answer.status == Status::unavailable && node_for(route, call) != node;
  return has_moved ? run_in_cluster(route, call) : answer;
}

}  // namespace switchyard
