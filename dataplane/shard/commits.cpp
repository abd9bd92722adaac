#include "dataplane/shard/commits.h"

#include "dataplane/shard/frame_checks.h"
#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

// Every packet id, in each direction.
constexpr std::uint32_t kMostRepliesDue = 2 * UINT16_MAX;

// What waits for the segments is kept to a small part of the shard's memory.
log::Tuning tuning_for(const Shard& shard) {
  log::Tuning tuning = shard.fabric.settings.storage;
  const std::size_t share = std::max(shard.pool.budget() / 32, 16 * kKiB);
  tuning.lap_bytes = std::min(tuning.lap_bytes, share);
  tuning.flush_bytes = std::min(tuning.flush_bytes, share);
  tuning.prepare_bytes = std::min(tuning.prepare_bytes, share);
  tuning.congestion_bytes = std::min(tuning.congestion_bytes, share);
  return tuning;
}

}  // namespace

Commits::Commits(Shard& shard, io::Disk& disk, log::Inheritance inheritance)
    : storage(disk, shard.pool, tuning_for(shard), std::move(inheritance), check_messages),
      shard_(shard),
      waits_(shard.fabric.settings.fsync == Fsync::always),
      results_(shard.pool),
      replies_(shard.pool) {
  storage.set_time(shard.wall_of(shard.now));
}

void Commits::report_after(const AckToken& token, mqtt::Fault fault, mqtt::Fault otherwise) {
  if (!token.awaits_results()) return shard_.acks.report(token, fault);
  const log::Ticket ticket = request();
  if (!is_well() && token.transaction == 0) return shard_.acks.report(token, otherwise);
  if (has_passed(ticket)) return shard_.acks.report(token, fault);
  if (!results_.empty() && !fault) {
    AckResult& last = results_[results_.size() - 1];
    if (last.ticket == ticket && !last.fault && last.token.is_for_same_answer(token)) {
      last.token.weight += token.weight;
      return;
    }
  }
  results_.push({ticket, token, fault, otherwise});
}

void Commits::refuse(const AckToken& token, std::size_t count, DropCause cause, mqtt::Fault fault) {
  shard_.stats[cause].add(count);
  if (token.awaits_results()) shard_.acks.report(token, fault);
}

void Commits::reply_after(Connection& connection, mqtt::PacketType type, std::uint16_t packet_id,
                          mqtt::Reason reason) {
  if (!is_well() || ++connection.session->persistent->replies_due > kMostRepliesDue)
    return shard_.connections.close(connection, CloseCause::storage_unavailable, kDiskFault.detail);
  replies_.push({request(), id_of(connection), type, reason, packet_id});
}

void Commits::gate(Connection& connection) {
  connection.awaits_commit = is_well() && waits_;
  if (connection.awaits_commit)
    replies_.push({request(), id_of(connection), mqtt::PacketType::connack});
}

void Commits::after(std::function<void()> chore) {
  chores_.emplace_back(storage.request_commit(), std::move(chore));
}

void Commits::hold(SessionAddress publisher) {
  if (is_well()) shard_.backpressure.hold(held_, publisher);
}

std::size_t Commits::collect() {
  const std::size_t work = storage.collect();
  if (work == 0) return 0;
  if (commit_began_ && !storage.is_committing()) {
    shard_.stats.commits.add(shard_.now - *commit_began_);
    commit_began_.reset();
  }
  note_health();
  if (shard_.peers) shard_.peers->note_grown(storage.grown());
  shard_.partitions.note_grown(storage.grown());
  shard_.fetches.note_grown(storage.grown());
  shard_.backlogs.note_progress();
  shard_.stats[Stat::commits].set(storage.commits());
  shard_.stats[Stat::stored_bytes].set(storage.committed_bytes());
  release_waiters();
  return work;
}

// A waiter may have come after its commit, which then brings no news.
std::size_t Commits::advance() {
  const std::size_t waiting = results_.size() + replies_.size() + chores_.size();
  if (waiting != 0) release_waiters();
  const bool has_released = waiting != results_.size() + replies_.size() + chores_.size();
  shard_.state_log.end_turn();
  const std::size_t work = storage.advance(shard_.now);
  if (!commit_began_ && storage.is_committing()) commit_began_ = shard_.clock.now();
  // A commit whose logs have all been dropped ends at once, and the trouble with it.
  if (work != 0) note_health();
  return work + (has_released ? 1 : 0);
}

void Commits::note_health() {
  for (const log::Storage::Report& report : storage.take_reports()) {
    shard_.stats[report.is_damage ? Stat::damaged_reads : Stat::storage_errors].add();
    shard_.notices.insist(report.line);
  }
  if (std::exchange(health_, storage.health()) == health_) return;
  shard_.fabric.note_storage_health(shard_.index, health_);
  if (is_well()) return shard_.notices.insist("the disk has room again, and storing goes on");
  for (std::size_t left = results_.size(); left > 0; --left) {
    const AckResult result = results_.front();
    results_.pop();
    if (result.token.transaction != 0) {
      results_.push(result);
    } else {
      shard_.acks.report(result.token, has_passed(result.ticket) ? result.fault : result.otherwise);
    }
  }
  for (; !replies_.empty(); replies_.pop())
    send(replies_.front(), has_passed(replies_.front().ticket));
}

void Commits::release_waiters() {
  while (!results_.empty() && has_passed(results_.front().ticket)) {
    const AckResult result = results_.front();
    results_.pop();
    shard_.acks.report(result.token, result.fault);
  }
  for (; !replies_.empty() && has_passed(replies_.front().ticket); replies_.pop())
    send(replies_.front(), true);
  for (std::size_t left = chores_.size(); left > 0 && has_passed(chores_.front().first); --left) {
    const std::function<void()> chore = std::move(chores_.front().second);
    chores_.pop_front();
    chore();
  }
  if (!held_.empty() && (!storage.is_congested() || !is_well())) shard_.backpressure.release(held_);
}

void Commits::send(const Reply& reply, bool is_stored) {
  Connection* const connection = shard_.connections.all().find(reply.connection);
  if (connection == nullptr) return;
  if (reply.type == mqtt::PacketType::connack) {
    connection->awaits_commit = false;
    return shard_.sender.touch(*connection);
  }
  if (!connection->is_open()) return;
  --connection->session->persistent->replies_due;
  if (is_stored)
    return shard_.sender.reply_ack(*connection, reply.type, reply.packet_id, reply.reason);
  shard_.connections.close(*connection, CloseCause::storage_unavailable, kDiskFault.detail);
}

}  // namespace switchyard
