#include "control/rest/reach.h"

#include <algorithm>
#include <thread>

#include "control/rest/passing.h"
#include "control/rules/encodings.h"

namespace switchyard {
namespace {

using cluster::NodeId;

// Routes that admins call to change something, and that change no rule.
constexpr std::string_view kApartFromRules[] = {"/v1/publish", "/v1/retained", "/v1/backup",
                                                "/v1/nodes/"};

// A client that has moved is still remembered where it was.
int standing_of(const Field& item) {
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
  std::map<NodeId, Json> pages = ask_others(call.target, call);
  pages[call.services.cluster->self()] = std::move(own);
  std::map<std::string, const Json*> items;
  std::optional<std::string> end;
  for (const auto& [node, page] : pages) {
    for (const Field& item : Field(page).at("items").items(kLongestPage)) {
      const Json*& kept = items[key_of_item(item)];
      if (kept == nullptr || standing_of(item) > standing_of(Field(*kept))) kept = &item.value();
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

NodeId holder_of_client(const Call& call) {
  NodeId holder = call.services.cluster->self();
  const std::optional<ClientReport> own = from_shards(call.controls().client(call.subject));
  if (own && own->connected) return holder;
  int best = !own ? -1 : own->has_session ? 1 : 0;
  const std::string target =
      call.target.substr(0, call.target.find_first_of("/?", Bytes("/v1/clients/").size()));
  for (const auto& [node, client] : ask_others(target, call)) {
    if (const int standing = standing_of(Field(client)); standing > best)
      std::tie(holder, best) = std::pair(node, standing);
  }
  return holder;
}

// A leader that is new, or has just taken over, needs a moment.
NodeId await_leader(const Call& call, cluster::Unit unit, const Counter& is_own) {
  const cluster::Cluster& cluster = *call.services.cluster;
  const Instant end = SteadyClock().now() + std::chrono::seconds(3);
  for (; SteadyClock().now() < end; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    const std::shared_ptr<const cluster::Picture> picture = cluster.picture();
    const NodeId leader = picture->chart.leader_of(unit);
    if (leader == cluster.self() ? is_own.get() != 0
                                 : picture->chart.live.contains(leader) && !call.is_passed_on)
      return leader;
  }
  throw Refusal(Status::unavailable,
                std::string(unit.is_subscription() ? "the subscription" : "the partition") +
                    " has no leader with enough replicas at present");
}

// None if the route is not about one partition's messages, or one subscription's.
NodeId leader_for(const ApiRoute& route, const Call& call) {
  const std::shared_ptr<const StreamBook> book = call.book();
  if (route.path.find("{sub}/") != std::string_view::npos) {
    const stream::Subscription& subscription = book->subscription_at(call.subject);
    return await_leader(call, cluster::Unit::of_subscription(subscription.id),
                        subscription.gauge->is_own);
  }
  if (!route.path.ends_with("/messages")) return cluster::kNoNode;
  const stream::Stream& stream = book->stream_at(call.subject);
  const auto partition =
      static_cast<std::uint32_t>(call.number("partition", 0, stream.partitions() - 1).value_or(0));
  return await_leader(call, {stream.id, partition}, stream.gauges[partition]->is_own);
}

// None if any node will do.
NodeId node_for(const ApiRoute& route, const Call& call) {
  const cluster::Cluster& cluster = *call.services.cluster;
  if (route.path.starts_with("/v1/clients/"))
    return call.is_passed_on ? cluster.self() : holder_of_client(call);
  return leader_for(route, call);
}

}  // namespace

HttpAnswer run_in_cluster(const ApiRoute& route, const Call& call) {
  cluster::Cluster& cluster = *call.services.cluster;
  if (!call.is_passed_on && (route.path == "/v1/clients" || route.path == "/v1/subscriptions"))
    return merge_pages(route, call);
  if (const NodeId host = cluster::host_of_links(cluster.picture()->chart);
      !call.is_passed_on && route.path.starts_with("/v1/links") && cluster.others().contains(host))
    return pass_on(host, route.method, call);
  const NodeId node = node_for(route, call);
  if (node != cluster::kNoNode && node != cluster.self()) {
    HttpAnswer answer = pass_on(node, route.method, call);
    const bool has_moved = answer.status == Status::unavailable && node_for(route, call) != node;
    return has_moved ? run_in_cluster(route, call) : answer;
  }

  const bool shows_figures =
      route.path.starts_with("/v1/streams") || route.path.starts_with("/v1/namespaces");
  if (shows_figures && (route.method == "GET" || route.path.ends_with("/seek")))
    from_shards(call.services.broker.node_controls().refresh_figures());
  if (node != cluster::kNoNode || route.method == "GET" || route.needs != Role::admin ||
      std::ranges::any_of(kApartFromRules,
                          [&](Bytes path) { return route.path.starts_with(path); }))
    return route.handle(call);
  HttpAnswer answer;
  cluster.change([&] { answer = route.handle(call); });
  return answer;
}

}  // namespace switchyard
