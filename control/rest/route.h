// What a route under /v1 is, and what its handler gets. The server and openapi.json are both made
// from the routes, so they cannot differ. Handlers run on any of the server's threads, and throw a
// Refusal.
#pragma once

#include "control/metrics/metrics.h"
#include "control/rest/answer.h"
#include "control/rest/target.h"
#include "control/rules/tokens.h"
#include "control/streams/quantities.h"

namespace switchyard {

namespace storage {
class Backups;
}

struct Services : MetricSources {
  Store& store;
  Tokens& tokens;
  storage::Backups& backups;
  Fsync fsync;
  Instant started = SteadyClock().now();
  // How many pulls wait for a message: those of this node's clients, and those forwarded to it.
  std::shared_ptr<std::array<std::atomic<std::size_t>, 2>> waiting_pulls =
      std::make_shared<std::array<std::atomic<std::size_t>, 2>>();
  std::shared_ptr<std::mutex> quarantine_turn = std::make_shared<std::mutex>();
};

struct Call {
  const Services& services;
  std::string actor;    // The token's name.
  std::string subject;  // What stood for the path's placeholders, with a slash between each two.
  Query query;
  Json body;
  Role role = Role::read;     // The token's.
  std::string target;         // As the request had it.
  bool is_forwarded = false;  // By another node, so it goes no further.

  MqttAdmin mqtt_admin() const { return services.broker.mqtt_admin(); }
  // From ?limit= and ?cursor=.
  Slice slice() const;
  // Of a list whose cursors are numbers.
  std::optional<std::uint64_t> numeric_cursor() const;
  // From ?NAME=.
  std::optional<std::uint64_t> number(const std::string& name, std::uint64_t least,
                                      std::uint64_t most) const;
  // From ?partition=, or else the first.
  std::uint32_t partition_of(const stream::Stream& stream) const;
  // From ?dry_run= and ?force=.
  EventRegistry::ChangeOptions change_options() const;
  std::shared_ptr<const StreamSnapshot> snapshot() const { return services.streams.snapshot(); }
  StreamRegistry::Outcome change_streams(const char* action,
                                         const StreamRegistry::Edit& edit) const;
  // For a change that the store does not otherwise see.
  void audit(const char* action, const std::string& what, const std::string& detail) const;
};

// Which nodes of a cluster run a route, and how.
struct Scope {
  enum class Node : std::uint8_t {
    own,
    every,  // Their pages are merged.
    of_client,
    of_partition,
    of_subscription,
    of_links,
  };

  Node node = Node::own;
  bool needs_figures = false;  // The leaders' offsets and backlogs are fetched first.
  bool changes_rules = false;  // It runs again if another node's change gets to etcd first.
};

namespace scope {
inline constexpr Scope kHere;
inline constexpr Scope kFigures{.needs_figures = true};
inline constexpr Scope kRules{.changes_rules = true};
inline constexpr Scope kEveryNode{.node = Scope::Node::every};
inline constexpr Scope kClient{.node = Scope::Node::of_client};
inline constexpr Scope kPartitionFigures{.node = Scope::Node::of_partition, .needs_figures = true};
inline constexpr Scope kSubscription{.node = Scope::Node::of_subscription};
inline constexpr Scope kSubscriptionFigures{.node = Scope::Node::of_subscription,
                                            .needs_figures = true};
inline constexpr Scope kLinks{.node = Scope::Node::of_links};
inline constexpr Scope kLinkRules{.node = Scope::Node::of_links, .changes_rules = true};
}  // namespace scope

struct ApiRoute {
  std::string_view method;
  std::string_view path;  // Perhaps with {placeholders}.
  Role needs;
  Scope scope;
  std::string_view summary;
  HttpAnswer (*handle)(const Call& call);
  // Names in openapi.json's components.
  std::string_view answer;  // Empty: 204. It ends in [] for a list, which takes a limit and cursor.
  std::vector<std::string_view> parameters;
  std::string_view body;  // Empty: it takes none.
  std::size_t largest_body = 64 * kKiB;

  bool is_list() const { return answer.ends_with("[]"); }
  std::vector<std::string_view> all_parameters() const;
};

inline constexpr std::size_t kLongestPage = 10'000;

// How many publishes may be under way, and as many other requests.
std::size_t most_queued_requests();

const std::vector<ApiRoute>& all_routes();
std::vector<ApiRoute> node_routes();
std::vector<ApiRoute> cluster_routes();
std::vector<ApiRoute> client_routes();
std::vector<ApiRoute> message_routes();
std::vector<ApiRoute> traffic_routes();
std::vector<ApiRoute> rule_routes();
std::vector<ApiRoute> config_routes();
std::vector<ApiRoute> stream_routes();
std::vector<ApiRoute> consumer_routes();
std::vector<ApiRoute> view_routes();
std::vector<ApiRoute> link_routes();
std::vector<ApiRoute> event_routes();
std::vector<ApiRoute> quarantine_routes();
std::vector<ApiRoute> discovery_routes();
std::vector<ApiRoute> backup_routes();
std::vector<ApiRoute> audit_routes();

// The API's description of itself, in OpenAPI 3.1.
HttpAnswer get_openapi(const Call& call);

// What the shards answered. They fail when the broker is stopping, or its disk is at fault.
template <typename T>
T from_shards(Result<T> result) {
  return or_refuse(std::move(result), Status::unavailable);
}

HttpAnswer page_answer(Json::Array items, const std::optional<std::string>& next);

template <typename Item, typename Describe>
HttpAnswer list_answer(const Listing<Item>& listing, Describe describe_item) {
  Json::Array items;
  for (const Item& item : listing.items) items.emplace_back(describe_item(item));
  return page_answer(std::move(items), listing.next);
}

// Of the keys that start with `prefix`.
template <typename Map>
Listing<std::string> page_of_keys(const Map& map, const Slice& slice,
                                  const std::string& prefix = {}) {
  Listing<std::string> page;
  for (auto at = map.upper_bound(std::max(slice.cursor, prefix));
       at != map.end() && at->first.starts_with(prefix) && !page.next; ++at) {
    if (page.items.size() < slice.limit) {
      page.items.emplace_back(at->first);
    } else {
      page.next = page.items.back();
    }
  }
  return page;
}

inline Refusal bad_cursor() {
  return {Status::invalid, "it must be the next of an earlier page", "cursor"};
}

inline Status status_of_put(bool is_new) { return is_new ? Status::created : Status::ok; }

}  // namespace switchyard
