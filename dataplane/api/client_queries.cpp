// How operators list clients and subscriptions.
#include "dataplane/api/mqtt_admin.h"
#include "dataplane/broker/shard_calls.h"
#include "dataplane/delivery/backlogs.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/delivery/subscriptions.h"
#include "dataplane/runtime/runtime.h"
#include "dataplane/session/wire_filter.h"

#include "dataplane/connections/connections.h"

namespace switchyard {
namespace {

constexpr std::size_t kListStepsATurn = 512;

// The first items after a cursor, by their keys. It keeps one more than the page holds, to tell
// whether there is a next page.
template <typename Item>
struct PageBuilder {
  explicit PageBuilder(const Slice& slice)
      : after(slice.cursor), limit(std::max<std::size_t>(slice.limit, 1)) {}

  bool wants(Bytes key) const {
    return (after.empty() || key > after) && (items.size() <= limit || key < items.rbegin()->first);
  }
  void add(std::string key, Item item) {
    items.insert_or_assign(std::move(key), std::move(item));
    if (items.size() > limit + 1) items.erase(std::prev(items.end()));
  }
  Listing<Item> finish() {
    Listing<Item> listing;
    for (auto& [key, item] : items) {
      listing.items.push_back(std::move(item));
      if (listing.items.size() < limit) continue;
      if (items.size() > limit) listing.next = key;
      break;
    }
    return listing;
  }

  std::string after;
  std::size_t limit;
  std::map<std::string, Item> items;
};

template <typename Item, typename Make>
Result<Listing<Item>> list_everywhere(Fabric& fabric, const Slice& slice, Make make) {
  PageBuilder<Item> all(slice);
  auto parts = ask_everywhere(fabric, make, all);
  if (!parts) return parts.error();
  for (PageBuilder<Item>& part : *parts) all.items.merge(part.items);
  return all.finish();
}

ClientReport report_on(Runtime& runtime, Connections& connections, const Session& session) {
  ClientReport report{.id = std::string(session.client_id.bytes()),
                      .profile = session.acl.profile().name,
                      .shard = runtime.index,
                      .session_expiry_seconds = session.expiry_seconds,
                      .subscriptions = session.subscriptions.size(),
                      .queued_messages = session.queue.size() + Backlogs::messages_of(session),
                      .queued_bytes = session.queued_bytes() + Backlogs::bytes_of(session),
                      .dropped = session.dropped};
  report.username = session.username();
  if (session.last_close) report.last_disconnect = name_of(*session.last_close);
  if (const Connection* const connection = session.open_connection()) {
    report.connected = true;
    report.address = connections.peer_of(*connection);
    report.version = connection->version;
    report.keep_alive_seconds = connection->keep_alive_seconds;
  }
  return report;
}

SubscriptionReport report_on(const Route& route, const Subscriber& subscriber) {
  return {std::string(subscriber.session->client_id.bytes()), std::string(route.name()),
          subscriber.options.qos()};
}

bool fits(const ClientQuery& query, const Session& session) {
  const std::optional<Bytes> username = session.username();
  return (!query.connected || *query.connected == (session.open_connection() != nullptr)) &&
         (!query.username || query.username == username) &&
         (session.client_id.bytes().find(query.text) != Bytes::npos ||
          username.value_or("").find(query.text) != Bytes::npos);
}

// This shard's routes of one kind that match a topic.
std::vector<RouteId> routes_matching(Runtime& runtime, RouteTable& routes, Bytes topic,
                                     RouteKind kind) {
  std::vector<RouteId> found;
  for (const matcher::Value value : runtime.routes_of(topic)) {
    const RouteAddress route(value);
    if (route.shard() == runtime.index && route.kind() == kind &&
        routes.find(route.id()) != nullptr)
      found.push_back(route.id());
  }
  return found;
}

// A task that finds the subscribers who would get `topic`, among them the members of `groups`.
struct ReceiverWalk {
  Progress operator()(Runtime& runtime, RouteTable& routes, Subscriptions& subscriptions) {
    if (!std::exchange(has_begun, true)) {
      left = routes_matching(runtime, routes, topic, RouteKind::subscribers);
      for (const RouteId route : routes_matching(runtime, routes, topic, RouteKind::durable))
        left.push_back(route);
      for (const std::string& name : groups) {
        if (const Route* const members = routes.find(RouteKind::members, name))
          left.push_back(RouteTable::id_of(*members));
      }
    }
    for (std::size_t steps = 0; steps < kListStepsATurn && !left.empty(); ++steps) {
      Route* const route = routes.find(left.back());
      if (route != nullptr && next < route->subscribers().size()) {
        consider(subscriptions, *route, route->subscribers()[next++]);
      } else {
        left.pop_back();
        next = 0;
      }
    }
    return left.empty() ? Progress::done : Progress::working;
  }

  void consider(Subscriptions& subscriptions, const Route& route, const Subscriber& subscriber) {
    const Session& session = *subscriber.session;
    key.assign(session.client_id.bytes()).append(1, '\0').append(route.name());
    if (!session.ended && found.wants(key) && subscriber.may_read(topic) &&
        (route.kind() == RouteKind::members || !subscriptions.is_excepted(session, topic))) {
      found.add(key, report_on(route, subscriber));
    }
  }

  Bytes topic;
  std::span<const std::string> groups;
  PageBuilder<SubscriptionReport>& found;
  bool has_begun = false;
  std::vector<RouteId> left{};
  std::size_t next = 0;
  std::string key{};
};

// Each level of plain text that is not among `words` becomes one and the same word, so a fleet with
// a filter for each device gives one entry.
std::string blur(Bytes key, const std::set<Bytes>& words) {
  constexpr Bytes kOtherWord = "\xF9/";  // Not UTF-8, and so not one of the words.
  std::string blurred;
  for (std::size_t end = key.find('/'); end != Bytes::npos; end = key.find('/')) {
    const Bytes level = key.substr(0, end);
    const bool stays = level.ends_with(matcher::Key::kAnyText) || words.contains(level);
    blurred += stays ? key.substr(0, end + 1) : kOtherWord;
    key.remove_prefix(end + 1);
  }
  blurred += key;
  return blurred;
}

}  // namespace

Result<Listing<ClientReport>> MqttAdmin::clients(const ClientQuery& query, const Slice& slice) {
  return list_everywhere<ClientReport>(fabric_, slice, [&](PageBuilder<ClientReport>& found) {
    return [&query, &found, next = std::uint32_t{0}](Runtime& runtime, Connections& connections,
                                                     Sessions& sessions) mutable {
      std::size_t reports = 0;
      const bool is_done = sessions.visit_some(next, [&](const Session& session) {
        const Bytes id = session.client_id.bytes();
        if (!found.wants(id) || !fits(query, session)) return true;
        found.add(std::string(id), report_on(runtime, connections, session));
        return ++reports < kListStepsATurn / 8;
      });
      return is_done ? Progress::done : Progress::working;
    };
  });
}

Result<bool> MqttAdmin::serves_partition_of(const std::string& id) {
  bool serves = false;
  const Task ask = [&](Sessions& sessions) {
    serves = sessions.partition_store_of(id)->log.is_open();
  };
  if (!run_on(fabric_, fabric_.home_of(id), ask)) return stopping();
  return serves;
}

Result<std::optional<ClientReport>> MqttAdmin::client(const std::string& id) {
  std::optional<ClientReport> found;
  const Task find = [&](Runtime& runtime, Connections& connections, Recent& recent,
                        Sessions& sessions) {
    const Session* const session = sessions.find(id);
    found = recent.departure_of(id);
    if (found) found->shard = runtime.index;
    if (session == nullptr) return;
    const std::optional<std::string> earlier = found ? found->last_disconnect : std::nullopt;
    found = report_on(runtime, connections, *session);
    if (!found->last_disconnect) found->last_disconnect = earlier;
  };
  if (!run_on(fabric_, fabric_.home_of(id), find)) return stopping();
  return found;
}

Result<std::optional<Listing<SubscriptionReport>>> MqttAdmin::subscriptions_of(
    const std::string& id, const Slice& slice) {
  std::optional<Listing<SubscriptionReport>> listing;
  const Task list = [&](RouteTable& routes, Sessions& sessions) {
    const Session* const session = sessions.find(id);
    if (session == nullptr) return;
    PageBuilder<SubscriptionReport> found(slice);
    session->subscriptions.for_each([&](IndexTable::Entry entry) {
      Route& route = routes.at(entry.key);
      if (found.wants(route.name()))
        found.add(std::string(route.name()), report_on(route, route.subscribers()[entry.value]));
    });
    listing = found.finish();
  };
  if (!run_on(fabric_, fabric_.home_of(id), list)) return stopping();
  return listing;
}

Result<Listing<SubscriptionReport>> MqttAdmin::receivers(const std::string& topic,
                                                         const Slice& slice) {
  // Only a group's owner has its route in the trie, but its members may be on any shard.
  auto groups = gather_everywhere<std::string>(fabric_, [&](std::vector<std::string>& names) {
    return [&](Runtime& runtime, RouteTable& routes) {
      for (const RouteId group : routes_matching(runtime, routes, topic, RouteKind::group))
        names.emplace_back(routes.find(group)->name());
    };
  });
  if (!groups) return groups.error();
  return list_everywhere<SubscriptionReport>(fabric_, slice, [&](auto& found) {
    return ReceiverWalk{topic, *groups, found};
  });
}

Result<std::map<std::string, std::uint64_t>> MqttAdmin::filters(const std::set<Bytes>& words) {
  constexpr std::size_t kRoutesATurn = 128;
  return sum_everywhere<std::string, std::uint64_t>(fabric_, [&](auto& found) {
    return [&, next = std::uint32_t{0}, parsed = WireFilter()](RouteTable& routes) mutable {
      std::size_t counted = 0;
      const bool is_done = routes.visit_some(next, [&](Route& route) {
        if (!is_for_subscribers(route.kind()) && route.kind() != RouteKind::members) return true;
        found[blur(parsed.compile(route.name()).key().bytes, words)] += route.subscribers().size();
        return ++counted < kRoutesATurn;
      });
      return is_done ? Progress::done : Progress::working;
    };
  });
}

}  // namespace switchyard
