#include "dataplane/ownership/session_partition.h"

namespace switchyard::cluster {

namespace {

constexpr Duration kRestAfterDamage = std::chrono::seconds(10);
// For its transactions to finish, once its clients are at rest.
constexpr Duration kLongestRest = Handovers::kPatience + std::chrono::milliseconds(200);

}  // namespace

SessionPartition::SessionPartition(const Services& services, std::uint8_t number)
    : with_(services), log_(with_.runtime, with_.commits, with_.replicas, number),
      announcer_(with_.announcers.of(number)),
      holders_(with_.runtime, delivery_.sessions, delivery_.session_recovery,
               delivery_.transactions, with_.peers, with_.relay_host, log_),
      inbox_(with_.runtime, with_.router, delivery_.routes, delivery_.sessions, delivery_.groups,
             delivery_.fanout, with_.peers, with_.importer, log_, holders_) {
  with_.replicas.adopt(log_.group, *this);
}

// The publishes of a node that is still starting would miss other nodes' subscribers.
bool SessionPartition::admits_clients() const {
  return stage_ == Stage::serving && with_.recovery.is_over() && !with_.runtime.is_stopping() &&
         log_.is_well() && with_.replicas.may_acknowledge(log_.group);
}

bool SessionPartition::has_successor() const {
  return with_.peers.metadata().find(log_.group)->successor != kNoNode;
}

void SessionPartition::note_leases() {
  if (is_open() || stage_ == Stage::routing) holders_.review();
}

void SessionPartition::begin_leading(std::uint32_t epoch) {
  epoch_ = epoch;
  holders_.begin_leading(epoch);

  load();
}

void SessionPartition::end_leading() {
  unload();
  holders_.clear();
  inbox_.clear();
  stage_ = Stage::idle;
}

void SessionPartition::load() {
  stage_ = Stage::loading;
  deadline_.reset();
  inbox_.clear();
  loader_.emplace(with_.runtime, with_.commits, with_.backlog.backlog_logs, delivery_.backlogs,
                  delivery_.session_recovery, log_);
  log_.wake();
}

// A damaged replica is rebuilt from another, which then leads. The last one tries again and again.
void SessionPartition::advance_loading() {
  Runtime& runtime = with_.runtime;
  if (loader_->advance()) {
    delivery_.transactions.restore(loader_->state(), log_.store);
    holders_.restore(loader_->state());
    inbox_.restore(loader_->state());
    loader_.reset();
    route_ticket_ = runtime.outbox.last_route_change();
    stage_ = Stage::routing;
  } else if (!loader_->fault().empty() && !deadline_) {
    deadline_ = runtime.now + kRestAfterDamage;
    runtime.notices.insist("cannot load " + with_.replicas.describe(log_.group) + ": " +
                           loader_->fault());
  } else if (deadline_ && runtime.now >= *deadline_) {
    unload();
    load();
  }
}

void SessionPartition::serve() {
  stage_ = Stage::serving;
  log_.begin_serving();
  announcer_.begin(epoch_);
  delivery_.session_recovery.settle_loaded(log_.store);
  snapshots_.emplace(with_.runtime, with_.commits, with_.backlog.backlog_reader, delivery_.sessions,
                     delivery_.session_recovery, log_, [this] {
                       delivery_.transactions.write_snapshot(log_.store);
                       delivery_.orphans.write_snapshot(log_.store);
                       holders_.write_snapshot();
                       inbox_.write_snapshot();
                     });
  log_.wake();
}

void SessionPartition::rest() {
  stage_ = Stage::resting;
  deadline_ = with_.runtime.now + kLongestRest;
  log_.store.sessions.for_each(
      [&](IndexTable::Entry entry) { with_.handovers.move(delivery_.sessions.at(entry.key)); });
  log_.wake();
}

// The log is closed first, so that none of this is stored: the sessions live on with the next
// leader.
void SessionPartition::unload() {
  announcer_.end();
  log_.close();
  snapshots_.reset();
  if (loader_) loader_->abandon();
  loader_.reset();
  delivery_.transactions.abandon(log_.store);
  delivery_.orphans.abandon(log_.store);
  std::vector<Session*> sessions;
  log_.store.sessions.for_each(
      [&](IndexTable::Entry entry) { sessions.push_back(&delivery_.sessions.at(entry.key)); });
  for (Session* const session : sessions)
    delivery_.sessions.unload(*session, CloseCause::session_unavailable,
                              "another node leads its session partition now: connect again");
  log_.store.backlogs.clear();
  holders_.unload();
}

bool SessionPartition::advance() {
  if (log_.state_log.is_open()) log_.state_log.end_turn();
  log_.advance();
  const bool is_held = inbox_.answer();
  if (stage_ == Stage::loading) advance_loading();
  if (stage_ == Stage::routing && with_.runtime.outbox.is_done(route_ticket_)) serve();
  if (stage_ == Stage::serving) {
    holders_.advance();
    snapshots_->advance();
    if (has_successor() && with_.replicas.may_acknowledge(log_.group) &&
        with_.peers.node_state.reaches_etcd.load(std::memory_order_relaxed))
      rest();
  }
  if (stage_ == Stage::resting &&
      ((with_.handovers.is_idle(log_.store.partition) &&
        delivery_.transactions.is_idle(log_.store) && !log_.has_callbacks()) ||
       with_.runtime.now >= *deadline_)) {
    log_.request_commit();
    unload();
    stage_ = Stage::leaving;
  }
  if (stage_ == Stage::leaving && log_.is_replicated(log_.next_commit())) {
    inbox_.answer();
    has_successor() ? with_.replicas.hand_over(log_.group) : load();
  }
  return is_held || stage_ == Stage::routing || stage_ == Stage::resting;
}

const char* SessionPartition::receive(const Caller& caller, const frame::Append& append,
                                      Bytes entries) {
  if (!is_open() || !with_.replicas.may_acknowledge(log_.group) ||
      !with_.commits.takes({}, entries.size()) || !inbox_.take(caller, append, entries))
    with_.peers.answer(
        caller, frame::Appended{append.group, 0, frame::Appended::kTryAgain, append.attempt});
  return nullptr;
}

}  // namespace switchyard::cluster
