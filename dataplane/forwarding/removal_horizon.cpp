#include "dataplane/forwarding/removal_horizon.h"

#include "dataplane/persistence/commits.h"

namespace switchyard::cluster {

namespace {

// A broken connection or a death makes shards send values again, after marks that were too early.
// So a time becomes the horizon only once every node has stored marks from this much later.
constexpr std::uint64_t kHorizonDelayNanoseconds = 5'000'000'000;
constexpr std::uint64_t kNanosecondsBetweenResyncs = 10'000'000'000;

static_assert(std::tuple_size_v<decltype(RetainedProgress::shards)> == RouteAddress::kMaxShards);

}  // namespace

std::uint64_t RemovalHorizon::least(RetainedProgress::Time OfShard::*field) const {
  std::uint64_t time = UINT64_MAX;
  for (std::size_t shard = 0; shard < runtime_.fabric.shards(); ++shard)
    time = std::min(time, (progress_.shards[shard].*field).load());
  return time;
}

frame::RetainedMark RemovalHorizon::mark(std::uint64_t served) const {
  return {now(), least(&OfShard::stored), progress_.asked.load(), served};
}

void RemovalHorizon::receive(const Caller& caller, const frame::RetainedMark& mark) {
  marks_[source_of(peers_.identity_of(caller))] = mark;
  RetainedProgress::raise(progress_.asked_by[caller.node], mark.asked);
  // A node whose clock is behind would otherwise hold the horizon back, and stamp below it.
  retained_.own({mark.sent, 0});
}

// A shard that has sent no mark counts with zeros.
void RemovalHorizon::share_marks() {
  const ClusterMetadata& metadata = peers_.metadata();
  frame::RetainedMark lowest{now(), UINT64_MAX, 0, UINT64_MAX};
  for (const NodeId node : metadata.known - NodeSet::of(peers_.self)) {
    for (std::uint32_t shard = runtime_.index; shard < metadata.members[node].shards;
         shard += runtime_.fabric.shards()) {
      const frame::RetainedMark& last = marks_[source_of({node, static_cast<ShardIndex>(shard)})];
      lowest.sent = std::min(lowest.sent, last.sent);
      lowest.stored = std::min(lowest.stored, last.stored);
      lowest.served = std::min(lowest.served, last.served);
    }
  }
  OfShard& shared = progress_.shards[runtime_.index];
  shared.received = lowest.sent;
  shared.stored_by_peers = lowest.stored;
  shared.served = lowest.served;
}

void RemovalHorizon::ask_for_what_was_refused() {
  lacks_a_change_ |= retained_.take_refusal();
  if (!lacks_a_change_ || !commits_.is_well() || now() < asked_ + kNanosecondsBetweenResyncs)
    return;
  lacks_a_change_ = false;
  RetainedProgress::raise(progress_.asked, asked_ = now());
}

void RemovalHorizon::finish(const Round& round) {
  if (lacks_a_change_ || round.served < asked_) return;
  progress_.shards[runtime_.index].stored = round.received;
  if (round.everywhere < candidate_since_ + kHorizonDelayNanoseconds) return;
  horizon_ = std::exchange(candidate_, round.everywhere);
  candidate_since_ = now();
  retained_.forget_removals_before(retained_.own({horizon_, 0}).clock);
}

void RemovalHorizon::step() {
  share_marks();
  ask_for_what_was_refused();
  if (round_) {
    if (!runtime_.barriers.has_passed(round_->barrier)) return;
    if (!round_->commit) round_->commit = commits_.storage.request_commit();
    if (!commits_.has_passed(*round_->commit)) return;
    finish(*round_);
  }
  round_ = Round{least(&OfShard::served), least(&OfShard::received),
                 std::min(least(&OfShard::stored), least(&OfShard::stored_by_peers)),
                 runtime_.barriers.request()};
}

}  // namespace switchyard::cluster
