#include "dataplane/shard/snapshots.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

constexpr std::uint64_t kSnapshotBytesATurn = 128 * kKiB;

// A large message is in memory twice more until it is in the log's own file. So when memory is
// short, a snapshot lets the last one get there first.
bool is_short_of_memory(const Pool& pool, const log::Log& log) {
  const std::uint64_t large = std::max(pool.budget() / 8, kMiB);
  return pool.used() > pool.budget() / 2 && log.end().position >= large &&
         log.unwritten_from(log.end().position - large);
}

}  // namespace

// So each byte is written again at most once, on average.
void Snapshots::expect(std::uint64_t live_bytes) {
  due_bytes_ = 2 * live_bytes + shard_.fabric.settings.storage.lap_bytes / 2;
}

void Snapshots::begin() {
  log::Log& log = shard_.state_log.log();
  log.roll();
  start_ = log.end().position;
  shard_.state_log.forget_messages();
  written_ = next_session_ = 0;
  next_topic_.clear();
  next_delay_ = next_claim_ = 0;
  stage_ = Stage::sessions;
}

std::size_t Snapshots::advance() {
  StateLog& state_log = shard_.state_log;
  if (stage_ == Stage::committing ||
      (stage_ == Stage::idle && state_log.log().bytes() < due_bytes_))
    return 0;
  // It goes on through congestion, which holds the publishers that it competes with.
  if (!shard_.commits.is_well() || !shard_.commits.has_passed(paced_by_) ||
      (stage_ == Stage::idle && shard_.commits.storage.is_pinned()) ||
      shard_.shutdown.has_begun()) {
    return 0;
  }
  // A steady flow of large messages must not put it off for ever.
  const Pool& pool = shard_.pool;
  if (state_log.log().bytes() < 2 * (due_bytes_ + pool.budget()) &&
      is_short_of_memory(pool, state_log.log()))
    return 0;
  if (stage_ == Stage::idle) begin();
  const std::uint64_t before = state_log.log().end().position;
  const auto has_time = [&] {
    return state_log.log().end().position - before < kSnapshotBytesATurn;
  };
  if (stage_ == Stage::sessions) {
    const bool is_done = shard_.sessions.visit_some(next_session_, [&](Session& session) {
      if (session.persistent) write_session(session);
      return has_time();
    });
    messages_.clear();
    if (is_done) stage_ = Stage::retained;
  } else if (stage_ == Stage::retained) {
    const bool is_done = shard_.retained.store().visit_some(
        next_topic_, [&](Bytes topic, const Message& message, Stamp stamp) {
          shard_.retained.write_snapshot(topic, message, stamp);
          return has_time();
        });
    if (is_done) stage_ = Stage::delays;
  } else if (stage_ == Stage::delays) {
    if (shard_.delay_records.write_some(next_delay_, has_time)) stage_ = Stage::claims;
  } else if (stage_ == Stage::claims) {
    if (shard_.references.records.write_some(next_claim_, has_time)) stage_ = Stage::rest;
  } else {
    finish();
  }
  written_ += state_log.log().end().position - before;
  if (shard_.commits.storage.is_congested()) paced_by_ = shard_.commits.storage.request_commit();
  return 1;
}

void Snapshots::write_session(Session& session) {
  StateLog& state_log = shard_.state_log;
  const durable::Serial serial = session.persistent->serial;
  state_log.write_session(session);
  session.subscriptions.for_each([&](IndexTable::Entry entry) {
    Route& route = shard_.routes.at(entry.key);
    state_log.write_subscription(route, route.subscribers()[entry.value]);
  });
  shard_.jobs.write_snapshot(session);
  session.unreleased.for_each([&](IndexTable::Entry entry) {
    state_log.write(durable::record::HoldId{serial, static_cast<std::uint16_t>(entry.key)});
  });
  session.queue.for_each([&](const Delivery& delivery, std::uint16_t packet_id) {
    if (delivery.custody != Custody::stored) return;
    state_log.write_delivery(session, delivery, messages_[delivery.message.identity()]);
    if (packet_id != 0)
      state_log.write(durable::record::Launch{serial, delivery.number, packet_id});
  });
  if (session.backlog) shard_.backlog_logs.write_snapshot(*session.backlog);
  if (session.cutoff != Session::Cutoff::none) shard_.cutoffs.write(session);
}

void Snapshots::finish() {
  shard_.transactions.write_snapshot();
  shard_.orphans.write_snapshot();
  for (const auto& [key, text] : shard_.metadata.all())
    shard_.state_log.write(durable::record::Metadata{key}, text);
  stage_ = Stage::committing;
  shard_.commits.after([this] {
    shard_.commits.storage.trim(shard_.state_log.log(), start_);
    expect(written_);
    stage_ = Stage::idle;
  });
}

}  // namespace switchyard
