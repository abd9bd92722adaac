#include "dataplane/delivery/subscribe_jobs.h"

#include "dataplane/connections/connections.h"
#include "dataplane/delivery/backlogs.h"
#include "dataplane/delivery/outbound.h"
#include "dataplane/delivery/retained_walks.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/persistence/commits.h"

namespace switchyard {

// A packet with many filters takes several turns, and all of them belong to one job.
bool SubscribeJobs::awaits_more_filters(const Session& session) const {
  const Connection* const connection = session.open_connection();
  return connection != nullptr && session.awaits_suback() && connection->has_more_filters;
}

bool SubscribeJobs::can_join_last(const Session& session) const {
  return !session.jobs.empty() &&
         (session.jobs.back().turn == runtime_.turn || awaits_more_filters(session)) &&
         session.jobs.back().walk.stage == RetainedWalk::Stage::unstarted;
}

bool SubscribeJobs::has_room(const Session& session) const {
  return session.jobs.size() < kMostASession || can_join_last(session);
}

SubscribeJob& SubscribeJobs::current(Session& session) {
  if (!can_join_last(session))
    session.jobs.emplace_back(runtime_.pool, ++jobs_made_, runtime_.turn);
  wake(session);
  return session.jobs.back();
}

void SubscribeJobs::cancel_all(Session& session) {
  for (SubscribeJob& job : session.jobs) walks_.cancel(job);
  session.jobs.clear();
}

void SubscribeJobs::wake(Session& session) {
  if (!std::exchange(session.jobs_listed, true)) awake_.push_back(Sessions::id_of(session));
}

std::size_t SubscribeJobs::advance() {
  work_ = 0;
  advancing_.swap(awake_);
  for (const SessionId id : advancing_) {
    Session* const session = sessions_.find(id);
    if (session == nullptr) continue;
    session->jobs_listed = false;
    if (advance(*session)) wake(*session);
  }
  advancing_.clear();
  return work_;
}

// Returns whether a job waits for something that will not wake it. SUBACKs leave in order.
bool SubscribeJobs::advance(Session& session) {
  using Step = RetainedWalks::Step;
  bool look_again = false;
  for (auto job = session.jobs.begin(); job != session.jobs.end();) {
    if (&*job == &session.jobs.back() && awaits_more_filters(session)) return true;
    if (!job->acknowledged && !is_in_force(session, *job)) return true;
    const Step step = walks_.advance(session, *job);
    look_again |= step == Step::poll || step == Step::batch;
    // The SUBACK waits for the first batch, so that the usual few retained messages come before
    // any that is live.
    const bool acknowledges = !job->acknowledged;
    if (acknowledges && (step == Step::poll || step == Step::fetching)) break;
    if (acknowledges) acknowledge(session, *job);
    if (step == Step::batch) walks_.deliver(session, *job);
    if (acknowledges) release_deferred(session);
    if (step == Step::batch || step == Step::done) ++work_;
    if (step == Step::done) connections_.resume(session);
    job = step == Step::done ? finish(session, job) : std::next(job);
  }
  return look_again;
}

// Returns the next job.
SubscribeJobs::Job SubscribeJobs::finish(Session& session, Job job) {
  const auto has_walk = [](const SubscribeJob& each) { return !each.walk.routes.empty(); };
  if (session.persistent && has_walk(*job) && std::ranges::count_if(session.jobs, has_walk) == 1) {
    log_of(session).write(durable::record::Walked{session.persistent->serial});
    commits_of(session).request();
  }
  return session.jobs.erase(job);
}

bool SubscribeJobs::walks(const Session& session, const Route& route) {
  return std::ranges::any_of(session.jobs, [&](const SubscribeJob& job) {
    return std::ranges::count(job.walk.routes, RouteTable::id_of(route)) != 0;
  });
}

void SubscribeJobs::write_snapshot(const Session& session) {
  for (const SubscribeJob& job : session.jobs) {
    for (const RouteId id : job.walk.routes) {
      Route* const route = routes_.find(id);
      if (const Subscriber* const subscriber =
              route != nullptr ? RouteTable::find_subscriber(*route, session) : nullptr)
        SessionLog::write_subscription(*route, *subscriber, true);
    }
  }
}

bool SubscribeJobs::is_in_force(Session& session, SubscribeJob& job) {
  if (session.persistent && !commits_of(session).has_passed(job.commit_ticket)) {
    if (commits_of(session).is_well()) return false;
    // The change may yet be stored, so it can be neither acknowledged nor refused.
    if (Connection* const connection = session.open_connection();
        connection != nullptr && job.suback_count != 0)
      connections_.close(*connection, CloseCause::storage_unavailable, kDiskFault.detail);
    job.commit_ticket = 0;
  }
  while (!job.groups.empty() && routes_.find(job.groups.back())->sharing->answered)
    job.groups.pop_back();
  return job.groups.empty() && runtime_.outbox.is_done(job.route_ticket) &&
         (!forwarding_ ||
          forwarding_->announcer(partition_of(session)).has_announced(job.node_ticket)) &&
         (job.joins.empty() || stream_consumers_->conclude(session, job));
}

void SubscribeJobs::release_deferred(Session& session) {
  session.queue.release_deferred([&](Delivery delivery) {
    if (delivery.custody == Custody::leased) return session.queue.add_waiting(std::move(delivery));
    walks_.note_live(session, delivery.message.fields_at(runtime_.now).topic);
    // A stored one is stored anew, behind the retained messages that went in front of it.
    session.queue.dismiss(delivery, Fate::dropped);
    backlogs_.add(session, std::move(delivery));
  });
  outbound_.pump(session);
}

void SubscribeJobs::acknowledge(Session& session, SubscribeJob& job) {
  job.acknowledged = true;
  session.subscribed_at = runtime_.now;
  if (Connection* const connection = session.open_connection()) {
    sender_.reply(*connection, std::exchange(job.subacks, {}), job.suback_count);
  }
  connections_.resume(session);
  ++work_;
}

}  // namespace switchyard
