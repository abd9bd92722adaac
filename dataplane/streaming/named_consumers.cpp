#include "dataplane/streaming/named_consumers.h"

#include <fmt/format.h>

#include "dataplane/connections/connections.h"
#include "dataplane/delivery/subscriptions.h"
#include "dataplane/streaming/named_subscriptions.h"

namespace switchyard {
namespace {

constexpr mqtt::Fault kUnknownName{mqtt::Reason::topic_filter_invalid,
                                   "there is no such $sub/NAMESPACE/NAME/SUBSCRIPTION"};
constexpr mqtt::Fault kNoRoomToConsume{
    mqtt::Reason::quota_exceeded,
    "the subscription is exclusive and has a consumer, or has too many"};

}  // namespace

// The ACL context comes first, so that a stranger cannot find out which names exist.
mqtt::Fault NamedConsumers::check(const Session& session, Bytes filter) {
  if (!session.acl.on_read(filter).allowed) {
    const mqtt::Fault refusal{mqtt::Reason::not_authorized,
                              "the client may not consume that subscription"};
    recent_.note_denial(runtime_.now, "subscribe", refusal.detail, session, filter);
    return refusal;
  }
  if (named_.id_of(filter) == 0) return kUnknownName;
  const auto consumers = by_session_.find(&session);
  if (consumers != by_session_.end() &&
      consumers->second.size() >= runtime_.limits.max_shared_subscriptions &&
      find(session, routes_.find(RouteKind::named, filter)) == nullptr)
    return {mqtt::Reason::quota_exceeded, "the client consumes too many named subscriptions"};
  return {};
}

SessionConsumer* NamedConsumers::find(const Session& session, const Route* route) {
  const auto consumers = by_session_.find(&session);
  if (consumers == by_session_.end()) return nullptr;
  const auto found =
      std::find_if(consumers->second.begin(), consumers->second.end(),
                   [&](const SessionConsumer* consumer) { return consumer->route == route; });
  return found == consumers->second.end() ? nullptr : *found;
}

SessionConsumer* NamedConsumers::find(const MemberId& address, SessionConsumer::State state) {
  SessionConsumer* const consumer = consumers_.find(address.id);
  return consumer != nullptr && consumer->epoch == address.epoch && consumer->state == state
             ? consumer
             : nullptr;
}

void NamedConsumers::add(Session& session, Route& route) {
  SessionConsumer* consumer = find(session, &route);
  if (consumer == nullptr) {
    consumer = &consumers_.emplace(SessionConsumer{&session, &route, {named_.id_of(route.name())}});
    by_session_[&session].push_back(consumer);
    session.consumes = true;
    session_log_.observe(session);
  }
  update(*consumer);
}

// `consumes` stays set, since what has been sent may still be acknowledged.
void NamedConsumers::remove(Session& session, const Route& route) {
  SessionConsumer* const consumer = find(session, &route);
  SWITCHYARD_ASSERT(consumer != nullptr);
  leave(*consumer);
  std::vector<SessionConsumer*>& consumers = by_session_[&session];
  std::erase(consumers, consumer);
  if (consumers.empty()) by_session_.erase(&session);
  consumers_.erase(*consumer);
}

bool NamedConsumers::conclude(Session& session, SubscribeJob& job) {
  for (; !job.joins.empty(); job.joins.pop_back()) {
    const SubscribeJob::Join join = job.joins.back();
    SessionConsumer* const consumer = find(session, routes_.find(join.route));
    if (consumer != nullptr && consumer->state == SessionConsumer::State::joining) return false;
    if ((consumer != nullptr && consumer->state != SessionConsumer::State::refused) ||
        join.reason_at >= job.subacks.size())
      continue;
    const bool is_unknown = consumer != nullptr && consumer->refusal == kUnknownName.reason;
    const mqtt::Fault fault = is_unknown ? kUnknownName : kNoRoomToConsume;
    const bool has_reasons = session.connection->version == mqtt::Version::v5;
    job.subacks[join.reason_at] =
        static_cast<char>(has_reasons ? fault.reason : mqtt::Reason::unspecified_error);
    if (consumer == nullptr) continue;
    runtime_.notices.post([&] {
      return fmt::format("refused the filter {} of client {}: {}", quoted(consumer->route->name()),
                         quoted(session.client_id.bytes()), fault.detail);
    });
    subscriptions_.unsubscribe(session, *consumer->route);
  }
  return true;
}

void NamedConsumers::reconsider(Session& session) {
  const auto consumers = by_session_.find(&session);
  if (consumers == by_session_.end()) return;
  for (SessionConsumer* const consumer : consumers->second) update(*consumer);
}

// A delivery is never resent on a later connection: the owner leases its message anew.
void NamedConsumers::note_disconnected(Session& session) {
  session.queue.withdraw_if(
      [](const Delivery& delivery, bool) { return delivery.custody == Custody::leased; });
  reconsider(session);
  for (SubscribeJob& job : session.jobs) job.joins.clear();
}

void NamedConsumers::update(SessionConsumer& consumer) {
  const Connection* const connection = consumer.session->open_connection();
  if (connection == nullptr || !consumer.session->acl.on_read(consumer.route->name()).allowed)
    return leave(consumer);
  if (consumer.state == SessionConsumer::State::joining ||
      consumer.state == SessionConsumer::State::member)
    return;
  consumer.state = SessionConsumer::State::joining;
  // Half of the queue is left for the client's other subscriptions.
  const stream::Credit credit{connection->window, std::min(runtime_.limits.max_queue_bytes / 2,
                                                           runtime_.pool.budget() / 16)};
  const MemberId address{Slab<SessionConsumer>::id_of(consumer), ++consumer.epoch, runtime_.index};
  named_.send(named_.owner_of(consumer.as.subscription),
              record::Join{address, consumer.as.subscription, credit});
}

void NamedConsumers::leave(SessionConsumer& consumer) {
  if (std::exchange(consumer.state, SessionConsumer::State::away) != SessionConsumer::State::member)
    return;
  named_.send(named_.owner_of(consumer.as.subscription), record::Leave{consumer.as});
  consumer.session->queue.withdraw_if([&](const Delivery& delivery, bool) {
    if (delivery.custody != Custody::leased) return false;
    const QueuedLease& queued = leases_[delivery.number];
    return !queued.is_sent && queued.as.subscription == consumer.as.subscription;
  });
}

void NamedConsumers::retry_refused() {
  for (const Id<SessionConsumer> id : std::exchange(refused_, {})) {
    SessionConsumer* const consumer = consumers_.find(id);
    if (consumer != nullptr && consumer->state == SessionConsumer::State::refused)
      update(*consumer);
  }
}

void NamedConsumers::note_moved(const std::function<bool(stream::SubscriptionId)>& has_moved) {
  consumers_.for_each([&](SessionConsumer& consumer) {
    if ((consumer.state == SessionConsumer::State::member ||
         consumer.state == SessionConsumer::State::joining) &&
        has_moved(consumer.as.subscription))
      rejoin_later(consumer);
  });
}

// It still counts as joining, so that a SUBACK waits for the new owner's answer.
void NamedConsumers::rejoin_later(SessionConsumer& consumer) {
  leave(consumer);
  consumer.state = SessionConsumer::State::joining;
  moved_.push_back({Slab<SessionConsumer>::id_of(consumer), ++consumer.epoch});
}

void NamedConsumers::retry_moved() {
  for (const MemberId& address : std::exchange(moved_, {})) {
    SessionConsumer* const consumer = find(address, SessionConsumer::State::joining);
    if (consumer == nullptr) continue;
    consumer->state = SessionConsumer::State::away;
    update(*consumer);
  }
}

// MQTT has no way to end one subscription of a client but to disconnect it.
void NamedConsumers::end_deleted() {
  consumers_.for_each([&](SessionConsumer& consumer) {
    Session& session = *consumer.session;
    if (session.ended || named_.exists(consumer.as.subscription)) return;
    subscriptions_.unsubscribe(session, *consumer.route);
    if (Connection* const connection = session.open_connection()) {
      connections_.close(*connection, CloseCause::administrative_action,
                         "a named subscription that it consumed has been deleted");
    }
  });
}

void NamedConsumers::receive(const record::ConsumerStatus& status) {
  using Is = record::ConsumerStatus::Is;
  if (status.is == Is::moved) {
    for (const SessionConsumer::State state :
         {SessionConsumer::State::member, SessionConsumer::State::joining}) {
      if (SessionConsumer* const consumer = find(status.member, state))
        return rejoin_later(*consumer);
    }
    return;
  }
  if (status.is == Is::stalled) {
    const SessionConsumer* const consumer = find(status.member, SessionConsumer::State::member);
    Connection* const connection =
        consumer != nullptr ? consumer->session->open_connection() : nullptr;
    if (connection == nullptr) return;
    return connections_.close(*connection, CloseCause::consumer_stalled,
                              "all that it holds of a named subscription is past its ack_deadline");
  }
  SessionConsumer* const consumer = find(status.member, SessionConsumer::State::joining);
  if (status.is != Is::member) {
    if (consumer == nullptr) return;
    consumer->state = SessionConsumer::State::refused;
    consumer->refusal = status.is == Is::full ? kNoRoomToConsume.reason : kUnknownName.reason;
    refused_.push_back(status.member.id);
  } else if (consumer != nullptr) {
    consumer->state = SessionConsumer::State::member;
    consumer->as = status.as;
  } else {
    named_.send(named_.owner_of(status.as.subscription), record::Leave{status.as});
  }
}

}  // namespace switchyard
