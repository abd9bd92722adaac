#include "dataplane/replication/producers.h"

namespace switchyard::cluster {

namespace {

constexpr std::size_t kBatchBytes = 128 * kKiB;
// A new leader is usually ready within a few milliseconds, so the rests after refusals begin short.
constexpr Duration kShortestRest = std::chrono::milliseconds(2);
constexpr Duration kLongestProducerRest = std::chrono::milliseconds(50);
// It may yet be stored, so its publisher is disconnected and will send it again.
constexpr mqtt::Fault kNoLeader{
    kInDoubt.reason, "a partition has had no leader with enough replicas for 15 seconds"};

}  // namespace

Producers::Producer& Producers::producer_of(ReplicaGroup group) {
  if (last_ != nullptr && last_->group == group) return *last_;
  const auto [found, is_new] = producers_.try_emplace(group, runtime_.pool, group);
  if (is_new) start_over(found->second);
  return *(last_ = &found->second);
}

void Producers::append(const record::Append& append, Bytes key, Bytes packets) {
  const AckToken& token = append.token;
  const std::size_t size = sizeof append.entry + key.size() + packets.size();
  if (named_.directory().find(append.stream) == nullptr) return runtime_.acks.report(token, {});
  if (partitions_.refuses_for_quota(append)) return;
  if (token.transaction == 0 && size > runtime_.pool.room() + kKiB)
    return commits_.refuse(
        token, append.entry.count, DropCause::partition_unavailable,
        {mqtt::Reason::quota_exceeded, "the broker has no memory for a stream's messages"});
  const Place place = extend({append.stream, append.partition}, size, append.entry.count, token,
                             token.transaction != 0);
  put(put(put(place.bytes, bytes_of(append.entry)), key), packets);
}

Producers::Place Producers::extend(ReplicaGroup group, std::size_t size, std::uint32_t count,
                                   const AckToken& token, bool is_promised) {
  Producer& producer = producer_of(group);
  if (producer.entries.empty()) producer.waits_since = runtime_.now;
  if (is_promised) producer.promised = producer.oldest + producer.batches.size();
  Batch& open = producer.open;
  open.size += static_cast<std::uint32_t>(size);
  open.count += count;
  if (token.awaits_results()) {
    AckToken* const last =
        open.waiters != 0 ? &producer.waiters[producer.waiters.size() - 1] : nullptr;
    if (last != nullptr && last->is_for_same_answer(token)) {
      last->weight += token.weight;
    } else {
      producer.waiters.push(token);
      ++open.waiters;
    }
  }
  const Place place{producer.entries.extend(size), open.waiters - 1};
  if (open.size >= kBatchBytes) seal(producer);
  list(producer);
  if (producer.entries.size() > kWindowBytes || !runtime_.pool.can_spare(0))
    runtime_.backpressure.hold(producer.held, token.publisher);
  return place;
}

void Producers::list(Producer& producer) {
  if (!std::exchange(producer.is_listed, true)) listed_.push_back(&producer);
}

void Producers::seal(Producer& producer) {
  if (producer.open.count != 0) producer.batches.push(std::exchange(producer.open, {}));
}

void Producers::start_over(Producer& producer) {
  const Assignment* const assignment = peers_.metadata().find(producer.group);
  producer.leader = peers_.metadata().leader_of(producer.group);
  producer.epoch = assignment != nullptr ? assignment->epoch : 0;
  if (producer.sent != 0)
    producer.doubtful = std::max(producer.doubtful, producer.oldest + producer.sent - 1);
  producer.sent = producer.sent_bytes = 0;
  ++producer.attempt;
  list(producer);
}

void Producers::send(Producer& producer) {
  if (!peers_.reaches(producer.leader)) return;
  if (runtime_.now < producer.rests_until) {
    if (!timer_.is_set()) runtime_.set_timer(timer_, TimerKind::producers, 0, producer.rests_until);
    return;
  }

  seal(producer);
  for (; producer.sent < producer.batches.size(); ++producer.sent) {
    const Batch& batch = producer.batches[producer.sent];
    const std::uint64_t number = producer.oldest + producer.sent;
    peers_.call(producer.leader,
                frame::Append{producer.group, id_, number, producer.oldest, batch.count,
                              producer.attempt, number <= producer.doubtful},
                producer.entries.bytes().substr(producer.sent_bytes, batch.size));
    producer.sent_bytes += batch.size;
  }
}

void Producers::advance() {
  for (Producer* const producer : listed_) {
    producer->is_listed = false;
    send(*producer);
  }
  listed_.clear();
}

// The refusals are in the order of their waiters.
void Producers::settle_oldest(Producer& producer, mqtt::Fault fault, Bytes refusals) {
  const Batch batch = producer.batches.front();
  producer.batches.pop();
  producer.entries.consume(batch.size);
  ++producer.oldest;
  if (producer.sent != 0) {
    --producer.sent;
    producer.sent_bytes -= batch.size;
  }
  for (std::uint32_t waiter = 0; waiter < batch.waiters; ++waiter) {
    const AckToken token = producer.waiters.front();
    producer.waiters.pop();
    const auto refusal =
        refusals.empty() ? frame::Refusal{batch.waiters} : load<frame::Refusal>(refusals.data());
    if (refusal.waiter == waiter) refusals.remove_prefix(sizeof refusal);
    const bool is_refused = refusal.waiter == waiter || refusal.waiter == refusal.kEveryWaiter;
    runtime_.acks.report(token, is_refused ? kRefusals[refusal.cause] : fault);
  }
}

void Producers::settle_all(Producer& producer, mqtt::Fault fault, std::optional<DropCause> cause) {
  seal(producer);
  for (std::size_t left = producer.batches.size(); left > 0; --left) {
    if (cause) runtime_.stats[*cause].add(producer.batches.front().count);
    settle_oldest(producer, fault);
  }
  runtime_.backpressure.release(producer.held);
  start_over(producer);
}

void Producers::receive(NodeId node, const frame::Appended& appended, Bytes refusals) {
  const auto found = producers_.find(appended.group);
  if (found == producers_.end()) return;
  Producer& producer = found->second;
  if (appended.outcome == frame::Appended::kStored) {
    while (!producer.batches.empty() && producer.oldest <= appended.through) {
      producer.waits_since = runtime_.now;
      settle_oldest(producer, {}, producer.oldest == appended.through ? refusals : Bytes());
    }
    if (!producer.held.empty() &&
        (producer.entries.empty() ||
         (producer.entries.size() <= kWindowBytes / 2 && runtime_.pool.can_spare(0))))
      runtime_.backpressure.release(producer.held);
  } else if (node == producer.leader && appended.attempt == producer.attempt) {
    producer.sent = 0;  // The leader has said that it took none of them.
    start_over(producer);
    producer.rests_until = runtime_.now + std::clamp((runtime_.now - producer.waits_since) / 4,
                                                     kShortestRest, kLongestProducerRest);
    if (appended.outcome == frame::Appended::kNoRoom)
      producer.waits_since = runtime_.now - kLongestWait;
  }
}

// Its publishers go at once, so that no later message of theirs is stored in front of these. A
// batch that has been promised stays, and all the others with it.
void Producers::give_up(Producer& producer) {
  for (std::size_t index = 0; index < producer.waiters.size(); ++index) {
    const AckToken& token = producer.waiters[index];

    const Session* const publisher =
        token.publisher.shard == runtime_.index ? sessions_.find(token.publisher) : nullptr;
    if (Connection* const connection = publisher != nullptr && !publisher->acks_are_stale
                                           ? publisher->open_connection()
                                           : nullptr)
      connections_.close(*connection, CloseCause::partition_unavailable, kNoLeader.detail);
  }
  producer.waits_since = runtime_.now;
  if (producer.promised < producer.oldest)
    settle_all(producer, kNoLeader, DropCause::partition_unavailable);
}

void Producers::tick() {
  for (auto& [group, producer] : producers_) {
    if (producer.entries.empty()) continue;
    if (runtime_.now - producer.waits_since >= kLongestWait) give_up(producer);
    list(producer);
  }
}

void Producers::note_connected(NodeId node) {
  const ClusterMetadata& metadata = peers_.metadata();
  for (auto& [group, producer] : producers_) {
    const Assignment* const assignment = metadata.find(group);
    if (producer.leader == node || assignment == nullptr || assignment->epoch != producer.epoch ||
        metadata.leader_of(*assignment) != producer.leader)
      start_over(producer);
  }
}

void Producers::note_directory() {
  const auto is_gone = [&](const Producer& producer) {
    return !producer.group.is_internal() && named_.directory().find(producer.group.id) == nullptr;
  };
  for (auto& [group, producer] : producers_) {
    if (is_gone(producer)) settle_all(producer, {}, {});
  }
  last_ = nullptr;
  std::erase_if(listed_, [&](const Producer* producer) { return is_gone(*producer); });
  std::erase_if(producers_, [&](const auto& entry) { return is_gone(entry.second); });
}

bool Producers::is_idle(std::optional<stream::StreamId> stream) const {
  return std::ranges::all_of(producers_, [&](const auto& entry) {
    return entry.second.entries.empty() || entry.first.id != stream.value_or(entry.first.id);
  });
}

}  // namespace switchyard::cluster
