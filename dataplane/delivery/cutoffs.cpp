#include "dataplane/delivery/cutoffs.h"

#include <fmt/core.h>

#include "dataplane/connections/connections.h"
#include "dataplane/delivery/backlogs.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/delivery/subscriptions.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {
namespace {

using Cutoff = Session::Cutoff;

constexpr std::size_t kCutoffRemovalsATurn = 1024;

// Whether its client is to hear of it by a DISCONNECT.
bool awaits_disconnect(const Session& session) {
  return session.cutoff == Cutoff::unsubscribed && !session.was_told_of_cutoff &&
         session.open_connection() != nullptr;
}

}  // namespace

// The routes stay until the record is on disk, and the acknowledgements of what they match wait for
// it. Otherwise a crash could bring the subscriptions back, with a gap that nobody is told of.
void Cutoffs::begin(Session& session, const char* why) {
  session.cutoff = Cutoff::unsubscribing;
  if (session.persistent) write(session);
  unsubscribing_.push_back(
      {Sessions::id_of(session), session.persistent ? commits_of(session).request() : 0});
  runtime_.stats[Stat::sessions_cut_off].add();
  runtime_.notices.post([&] {
    return fmt::format("ended the subscriptions of client {}: {}",
                       quoted(session.client_id.bytes()), why);
  });
}

void Cutoffs::write(const Session& session) {
  log_of(session).write(durable::record::Cutoff{
      session.persistent->serial, static_cast<std::uint8_t>(session.cutoff != Cutoff::none)});
}

void Cutoffs::hold(PublisherAddress publisher) {
  if (commits_.is_well()) runtime_.backpressure.hold(held_, publisher);
}

std::size_t Cutoffs::step() {
  std::size_t removals = 0;
  const std::size_t finished = unsubscribing_.remove_if([&](Unsubscribing& entry) {
    Session* const session = sessions_.find(entry.session);
    return session == nullptr || session->ended || unsubscribe(*session, entry, removals);
  });
  if (finished == 0 && (held_.empty() || commits_.is_well())) return removals;
  runtime_.backpressure.release(held_);
  return removals + 1;
}

// True when it is over. A SUBACK that is owed needs its routes.
bool Cutoffs::unsubscribe(Session& session, Unsubscribing& entry, std::size_t& removals) {
  if (removals >= kCutoffRemovalsATurn ||
      (session.persistent && !commits_of(session).has_passed(entry.ticket)) ||
      session.awaits_suback())
    return false;
  if (entry.routes.empty()) {
    session.subscriptions.for_each(
        [&](IndexTable::Entry subscription) { entry.routes.push_back(subscription.key); });
  }
  for (; !entry.routes.empty(); entry.routes.pop_back()) {
    if (++removals > kCutoffRemovalsATurn) return false;
    if (session.subscriptions.find(entry.routes.back()) != nullptr)
      subscriptions_.remove(session, routes_.at(entry.routes.back()));
  }
  session.cutoff = Cutoff::unsubscribed;
  connections_.resume(session);
  review(session);
  return true;
}

// MQTT-3.2.2-5: the client now discards its side of the session, and may use any packet id again.
bool Cutoffs::greet(Session& session) {
  session.was_told_of_cutoff = session.cutoff != Cutoff::none;
  if (!session.was_told_of_cutoff) return false;
  session.queue.start_afresh();
  std::vector<std::uint16_t> ids;
  session.unreleased.for_each(
      [&](IndexTable::Entry entry) { ids.push_back(static_cast<std::uint16_t>(entry.key)); });
  for (const std::uint16_t id : ids) sessions_.free_id(session, id);
  session.persistent->inherited_bytes =
      std::min<std::uint64_t>(Backlogs::all_bytes_of(session), runtime_.limits.max_backlog_bytes);
  return true;
}

void Cutoffs::forget(Session& session) {
  if (session.cutoff != Cutoff::unsubscribed) return;
  session.cutoff = Cutoff::none;
  session.was_told_of_cutoff = false;
  write(session);
}

// Closing sooner could destroy messages that the client has not read yet.
void Cutoffs::review(Session& session) {
  if (!awaits_disconnect(session) || !session.queue.is_caught_up() ||
      !session.connection->output.empty())
    return;
  if (session.queue.size() == 0) return disconnect(session);
  Silence& silence = silent_[Sessions::id_of(session)];
  if (std::exchange(silence.unacknowledged, session.queue.size()) != session.queue.size())
    silence.since = runtime_.now;
}

// A client that never acknowledges must not stay connected and deaf.
void Cutoffs::disconnect_silent() {
  std::erase_if(silent_, [&](const auto& entry) {
    Session* const session = sessions_.find(entry.first);
    if (session == nullptr || !awaits_disconnect(*session)) return true;
    if (runtime_.now < entry.second.since + runtime_.limits.hold_timeout) return false;
    disconnect(*session);
    return true;
  });
}

void Cutoffs::disconnect(Session& session) {
  connections_.close(*session.connection, CloseCause::queue_overflow, kCutOff.detail);
}

}  // namespace switchyard
