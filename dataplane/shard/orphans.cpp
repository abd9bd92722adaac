#include "dataplane/shard/orphans.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

constexpr std::size_t kOrphanReadBytes = 64 * kKiB;

}  // namespace

void Orphans::adopt(std::unique_ptr<Backlog> backlog) {
  backlog->is_being_read = false;
  if (backlog->session == 0) return scratch_.push_back(std::move(backlog));
  backlog->session = shard_.state_log.take_serial();
  write(*backlog);
  stored_.push_back(std::move(backlog));
}

void Orphans::restore(const durable::StoredSession& stored) {
  std::unique_ptr<Backlog> backlog = shard_.backlog_logs.restore(stored);
  if (backlog == nullptr) return shard_.state_log.write(durable::record::End{stored.head.session});
  stored_.push_back(std::move(backlog));
}

void Orphans::write(const Backlog& backlog) {
  shard_.state_log.write(durable::record::Session{.session = backlog.session});
  shard_.backlog_logs.write_snapshot(backlog);
}

void Orphans::write_snapshot() {
  for (const Line* const line : {&stored_, &damaged_}) {
    for (const std::unique_ptr<Backlog>& backlog : *line) write(*backlog);
  }
}

std::size_t Orphans::step() {
  if (!shard_.recovery.is_over() || shard_.shutdown.has_begun() || shard_.is_congested()) return 0;
  std::size_t work = read_first(scratch_) ? 1 : 0;
  if (shard_.commits.is_well() && !shard_.transactions.is_congested() && read_first(stored_))
    ++work;
  return work;
}

bool Orphans::read_first(Line& line) {
  if (line.empty()) return false;
  Backlog& backlog = *line.front();
  if (backlog.is_being_read || !shard_.backlog_logs.is_readable(backlog)) return false;
  backlog.is_being_read = true;
  shard_.backlog_reader.read(
      backlog, {.from = backlog.cursor, .size = kOrphanReadBytes, .is_for_groups_only = true},
      [this, &line](BacklogReader::Batch& batch) { hand_back(line, batch); });
  return true;
}

void Orphans::hand_back(Line& line, BacklogReader::Batch& batch) {
  Backlog& backlog = *line.front();
  const durable::Serial stored_as = backlog.session;
  backlog.is_being_read = false;
  backlog.awaited_bytes = batch.awaited_bytes;
  if (batch.awaited_bytes != 0) return;
  if (!batch.is_damaged) {
    shard_.stats[DropCause::damaged].add(batch.cut_out);
    for (BacklogReader::Item& item : batch.items) {
      if (!item.message) {
        shard_.stats[item.terms.group != 0 ? DropCause::damaged : DropCause::session_ended].add();
        continue;
      }
      const Delivery delivery = StateLog::revive(std::move(item.message), item.terms);
      shard_.groups.take_back(delivery.message,
                              stored_as != 0 && delivery.terms.qos != mqtt::Qos::at_most_once);
    }
    if (shard_.backlog_logs.consume(backlog, batch)) return;
  }
  std::unique_ptr<Backlog> done = std::move(line.front());
  line.pop_front();
  if (batch.is_damaged && stored_as != 0) return damaged_.push_back(std::move(done));
  shard_.stats[DropCause::damaged].add(BacklogLogs::messages_of(*done));
  if (stored_as != 0) shard_.state_log.write(durable::record::End{stored_as});
  shard_.backlog_logs.close(std::move(done));
}

}  // namespace switchyard
