#include "dataplane/shard/inquiries.h"

#include "dataplane/shard/shard.h"

namespace switchyard::query {
namespace {

constexpr std::size_t kStepsATurn = 512;

ClientReport report_on(Shard& shard, const Session& session) {
  ClientReport report{.id = std::string(session.client_id.bytes()),
                      .profile = session.acl.profile().name,
                      .shard = shard.index,
                      .session_expiry_seconds = session.expiry_seconds,
                      .subscriptions = session.subscriptions.size(),
                      .queued_messages = session.queue.size() + Backlogs::messages_of(session),
                      .queued_bytes = session.queued_bytes() + Backlogs::bytes_of(session),
                      .dropped = session.dropped};
  report.username = session.username();
  if (session.last_close) report.last_disconnect = name_of(*session.last_close);
  if (const Connection* const connection = session.open_connection()) {
    report.connected = true;
    report.address = shard.transport.peer_of(socket_of(*connection));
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
std::vector<RouteId> routes_matching(Shard& shard, Bytes topic, RouteKind kind) {
  std::vector<RouteId> routes;
  for (const matcher::Value value : shard.publisher.routes_of(topic)) {
    const RouteAddress route(value);
    if (route.shard() == shard.index && route.kind() == kind &&
        shard.routes.find(route.id()) != nullptr)
      routes.push_back(route.id());
  }
  return routes;
}

class ReceiverWalk {
 public:
  ReceiverWalk(Bytes topic, std::span<const std::string> groups,
               Findings<SubscriptionReport>& found)
      : topic_(topic), groups_(groups), found_(found) {}

  Progress operator()(Shard& shard) {
    if (!std::exchange(has_begun_, true)) {
      routes_ = routes_matching(shard, topic_, RouteKind::subscribers);
      for (const RouteId route : routes_matching(shard, topic_, RouteKind::durable))
        routes_.push_back(route);
      for (const std::string& name : groups_) {
        if (const Route* const members = shard.routes.find(RouteKind::members, name))
          routes_.push_back(RouteTable::id_of(*members));
      }
    }
    for (std::size_t steps = 0; steps < kStepsATurn && !routes_.empty(); ++steps) {
      Route* const route = shard.routes.find(routes_.back());
      if (route != nullptr && next_ < route->subscribers().size()) {
        consider(shard, *route, route->subscribers()[next_++]);
      } else {
        routes_.pop_back();
        next_ = 0;
      }
    }
    return routes_.empty() ? Progress::done : Progress::working;
  }

 private:
  void consider(Shard& shard, const Route& route, const Subscriber& subscriber) {
    const Session& session = *subscriber.session;
    key_.assign(session.client_id.bytes()).append(1, '\0').append(route.name());
    if (!session.ended && found_.wants(key_) && subscriber.may_read(topic_) &&
        (route.kind() == RouteKind::members || !shard.publisher.is_excepted(session, topic_))) {
      found_.add(key_, report_on(route, subscriber));
    }
  }

  Bytes topic_;
  std::span<const std::string> groups_;
  Findings<SubscriptionReport>& found_;
  bool has_begun_ = false;
  std::vector<RouteId> routes_;
  std::size_t next_ = 0;
  std::string key_;
};

}  // namespace

Task clients(const ClientQuery& query, Findings<ClientReport>& found) {
  return [&query, &found, next = std::uint32_t{0}](Shard& shard) mutable {
    std::size_t reports = 0;
    const bool is_done = shard.sessions.visit_some(next, [&](const Session& session) {
      const Bytes id = session.client_id.bytes();
      if (!found.wants(id) || !fits(query, session)) return true;
      found.add(std::string(id), report_on(shard, session));
      return ++reports < kStepsATurn / 8;
    });
    return is_done ? Progress::done : Progress::working;
  };
}

Task client(const std::string& id, std::optional<ClientReport>& found) {
  return [&](Shard& shard) {
    const Session* const session = shard.sessions.find(id);
    found = shard.recent.departure_of(id);
    if (found) found->shard = shard.index;
    if (session == nullptr) return Progress::done;
    const std::optional<std::string> earlier = found ? found->last_disconnect : std::nullopt;
    found = report_on(shard, *session);
    if (!found->last_disconnect) found->last_disconnect = earlier;
    return Progress::done;
  };
}

Task subscriptions_of(const std::string& id, bool& has_session,
                      Findings<SubscriptionReport>& found) {
  return [&](Shard& shard) {
    const Session* const session = shard.sessions.find(id);
    has_session = session != nullptr;
    if (!has_session) return Progress::done;
    session->subscriptions.for_each([&](IndexTable::Entry entry) {
      Route& route = shard.routes.at(entry.key);
      if (found.wants(route.name()))
        found.add(std::string(route.name()), report_on(route, route.subscribers()[entry.value]));
    });
    return Progress::done;
  };
}

Task groups_matching(const std::string& topic, std::vector<std::string>& names) {
  return [&](Shard& shard) {
    for (const RouteId group : routes_matching(shard, topic, RouteKind::group))
      names.emplace_back(shard.routes.find(group)->name());
    return Progress::done;
  };
}

Task receivers(const std::string& topic, const std::vector<std::string>& groups,
               Findings<SubscriptionReport>& found) {
  return ReceiverWalk(topic, groups, found);
}

Task retained(matcher::Key filter, const std::string& from, std::size_t most,
              std::size_t most_bytes, RetainedFindings& found) {
  return [=, &found, cursor = ScanCursor{0, from}, bytes = std::size_t{0}](Shard& shard) mutable {
    shard.retained.scan(filter, cursor, [&](const mqtt::Publish& value) {
      if (found.next) return;
      if (found.values.size() == most || bytes >= most_bytes) {
        found.next = value.topic;
      } else {
        bytes +=
            found.values.emplace_back(value.topic, mqtt::encode_publish(value, mqtt::Version::v5))
                .second.size();
      }
    });
    return found.next || cursor.filter != 0 ? Progress::done : Progress::working;
  };
}

Task denials(std::vector<Denial>& found) {
  return [&](Shard& shard) {
    found = shard.recent.denials();
    return Progress::done;
  };
}

}  // namespace switchyard::query
