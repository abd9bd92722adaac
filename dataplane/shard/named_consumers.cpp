#include "dataplane/shard/named_consumers.h"

#include <fmt/format.h>

#include "dataplane/shard/shard.h"
#include "dataplane/shard/witness.h"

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
    shard_.recent.note_denial(shard_.now, "subscribe", refusal.detail, session, filter);
    return refusal;
  }
  if (shard_.named.id_of(filter) == 0) return kUnknownName;
  const auto seats = by_session_.find(&session);
  if (seats != by_session_.end() &&
      seats->second.size() >= shard_.limits.max_shared_subscriptions &&
      find(session, shard_.routes.find(RouteKind::named, filter)) == nullptr)
    return {mqtt::Reason::quota_exceeded, "the client consumes too many named subscriptions"};
  return {};
}

Seat* NamedConsumers::find(const Session& session, const Route* route) {
  const auto seats = by_session_.find(&session);
  if (seats == by_session_.end()) return nullptr;
  const auto found = std::find_if(seats->second.begin(), seats->second.end(),
                                  [&](const Seat* seat) { return seat->route == route; });
  return found == seats->second.end() ? nullptr : *found;
}

Seat* NamedConsumers::find(const SeatAddress& address, Seat::State state) {
  Seat* const seat = seats_.find(address.id);
  return seat != nullptr && seat->visit == address.visit && seat->state == state ? seat : nullptr;
}

void NamedConsumers::add(Session& session, Route& route) {
  Seat* seat = find(session, &route);
  if (seat == nullptr) {
    seat = &seats_.emplace(Seat{&session, &route, {shard_.named.id_of(route.name())}});
    by_session_[&session].push_back(seat);
    session.consumes = true;
    watch_queue(shard_, session);
  }
  update(*seat);
}

// `consumes` stays set, since what has been sent may still be acknowledged.
void NamedConsumers::remove(Session& session, const Route& route) {
  Seat& seat = *find(session, &route);
  leave(seat);
  std::vector<Seat*>& seats = by_session_[&session];
  std::erase(seats, &seat);
  if (seats.empty()) by_session_.erase(&session);
  seats_.erase(seat);
}

bool NamedConsumers::conclude(Session& session, SubscribeJob& job) {
  for (; !job.joins.empty(); job.joins.pop_back()) {
    const SubscribeJob::Join join = job.joins.back();
    Seat* const seat = find(session, shard_.routes.find(join.route));
    if (seat != nullptr && seat->state == Seat::State::joining) return false;
    if ((seat != nullptr && seat->state != Seat::State::refused) ||
        join.reason_at >= job.subacks.size())
      continue;
    const bool is_unknown = seat != nullptr && seat->refusal == kUnknownName.reason;
    const mqtt::Fault fault = is_unknown ? kUnknownName : kNoRoomToConsume;
    const bool has_reasons = session.connection->version == mqtt::Version::v5;
    job.subacks[join.reason_at] =
        static_cast<char>(has_reasons ? fault.reason : mqtt::Reason::unspecified_error);
    if (seat == nullptr) continue;
    shard_.notices.post([&] {
      return fmt::format("refused the filter {} of client {}: {}", quoted(seat->route->name()),
                         quoted(session.client_id.bytes()), fault.detail);
    });
    shard_.subscriptions.unsubscribe(session, *seat->route);
  }
  return true;
}

void NamedConsumers::reconsider_seats(Session& session) {
  const auto seats = by_session_.find(&session);
  if (seats == by_session_.end()) return;
  for (Seat* const seat : seats->second) update(*seat);
}

// A lease is never sent again on a later connection: its message comes as a new one.
void NamedConsumers::take_all_back(Session& session) {
  session.queue.withdraw_if(
      [](const Delivery& delivery, bool) { return delivery.custody == Custody::leased; });
  reconsider_seats(session);
  for (SubscribeJob& job : session.jobs) job.joins.clear();
}

void NamedConsumers::update(Seat& seat) {
  const Connection* const connection = seat.session->open_connection();
  if (connection == nullptr || !seat.session->acl.on_read(seat.route->name()).allowed)
    return leave(seat);
  if (seat.state == Seat::State::joining || seat.state == Seat::State::member) return;
  seat.state = Seat::State::joining;
  // Half of the queue is left for the client's other subscriptions.
  const stream::Credit credit{
      connection->window, std::min(shard_.limits.max_queue_bytes / 2, shard_.pool.budget() / 16)};
  const SeatAddress address{Slab<Seat>::id_of(seat), ++seat.visit, shard_.index};
  shard_.named.send(shard_.named.owner_of(seat.as.subscription),
                    record::Join{address, seat.as.subscription, credit});
}

void NamedConsumers::leave(Seat& seat) {
  if (std::exchange(seat.state, Seat::State::away) != Seat::State::member) return;
  shard_.named.send(shard_.named.owner_of(seat.as.subscription), record::Leave{seat.as});
  seat.session->queue.withdraw_if([&](const Delivery& delivery, bool) {
    if (delivery.custody != Custody::leased) return false;
    const Loan& loan = loans_[delivery.number];
    return !loan.is_sent && loan.as.subscription == seat.as.subscription;
  });
}

void NamedConsumers::retry_refused() {
  for (const Id<Seat> id : std::exchange(refused_, {})) {
    Seat* const seat = seats_.find(id);
    if (seat != nullptr && seat->state == Seat::State::refused) update(*seat);
  }
}

void NamedConsumers::note_moved(const std::function<bool(stream::SubscriptionId)>& has_moved) {
  seats_.for_each([&](Seat& seat) {
    if ((seat.state == Seat::State::member || seat.state == Seat::State::joining) &&
        has_moved(seat.as.subscription))
      put_off(seat);
  });
}

// It still counts as joining, so that a SUBACK waits for the new owner's answer.
void NamedConsumers::put_off(Seat& seat) {
  leave(seat);
  seat.state = Seat::State::joining;
  moved_.push_back({Slab<Seat>::id_of(seat), ++seat.visit});
}

void NamedConsumers::retry_moved() {
  for (const SeatAddress& address : std::exchange(moved_, {})) {
    Seat* const seat = find(address, Seat::State::joining);
    if (seat == nullptr) continue;
    seat->state = Seat::State::away;
    update(*seat);
  }
}

// MQTT has no way to end one subscription of a client but to disconnect it.
void NamedConsumers::end_deleted() {
  seats_.for_each([&](Seat& seat) {
    Session& session = *seat.session;
    if (session.ended || shard_.named.exists(seat.as.subscription)) return;
    shard_.subscriptions.unsubscribe(session, *seat.route);
    if (Connection* const connection = session.open_connection()) {
      shard_.connections.close(*connection, CloseCause::administrative_action,
                               "a named subscription that it consumed has been deleted");
    }
  });
}

void NamedConsumers::receive(const record::Standing& standing) {
  using Is = record::Standing::Is;
  if (standing.is == Is::moved) {
    for (const Seat::State state : {Seat::State::member, Seat::State::joining}) {
      if (Seat* const seat = find(standing.seat, state)) return put_off(*seat);
    }
    return;
  }
  if (standing.is == Is::stalled) {
    const Seat* const seat = find(standing.seat, Seat::State::member);
    Connection* const connection = seat != nullptr ? seat->session->open_connection() : nullptr;
    if (connection == nullptr) return;
    return shard_.connections.close(
        *connection, CloseCause::consumer_stalled,
        "all that it holds of a named subscription is past its ack_deadline");
  }
  Seat* const seat = find(standing.seat, Seat::State::joining);
  if (standing.is != Is::member) {
    if (seat == nullptr) return;
    seat->state = Seat::State::refused;
    seat->refusal = standing.is == Is::full ? kNoRoomToConsume.reason : kUnknownName.reason;
    refused_.push_back(standing.seat.id);
  } else if (seat != nullptr) {
    seat->state = Seat::State::member;
    seat->as = standing.as;
  } else {
    shard_.named.send(shard_.named.owner_of(standing.as.subscription), record::Leave{standing.as});
  }
}

}  // namespace switchyard
