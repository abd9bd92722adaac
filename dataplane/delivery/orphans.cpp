#include "dataplane/delivery/orphans.h"

#include "dataplane/backlog/backlog_logs.h"
#include "dataplane/delivery/groups.h"
#include "dataplane/delivery/session_log.h"
#include "dataplane/delivery/transactional_outbox.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/recovery.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {
namespace {

constexpr std::size_t kOrphanReadBytes = 64 * kKiB;

}  // namespace

void Orphans::adopt(std::unique_ptr<Backlog> backlog) {
  backlog->is_being_read = false;
  if (backlog->session == 0) return scratch_.push_back(std::move(backlog));
  backlog->session = state_log_.take_serial();
  write(*backlog);
  stored_.push_back(std::move(backlog));
}

void Orphans::restore(const durable::StoredSession& stored) {
  std::unique_ptr<Backlog> backlog = backlog_logs_.restore(stored);
  if (backlog == nullptr) return state_log_.write(durable::record::End{stored.head.session});
  stored_.push_back(std::move(backlog));
}

void Orphans::write(const Backlog& backlog) {
  state_log_.write(durable::record::Session{.session = backlog.session});
  backlog_logs_.write_snapshot(backlog);
}

void Orphans::write_snapshot() {
  for (const Line* const line : {&stored_, &damaged_}) {
    for (const std::unique_ptr<Backlog>& backlog : *line) write(*backlog);
  }
}

std::size_t Orphans::step() {
  if (!recovery_.is_over() || runtime_.is_stopping() || commits_.is_shard_congested()) return 0;
  std::size_t work = read_first(scratch_) ? 1 : 0;
  if (commits_.is_well() && !transactions_.is_congested() && read_first(stored_)) ++work;
  return work;
}

bool Orphans::read_first(Line& line) {
  if (line.empty()) return false;
  Backlog& backlog = *line.front();
  if (backlog.is_being_read || !backlog_logs_.is_readable(backlog)) return false;
  backlog.is_being_read = true;
  backlog_reader_.read(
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
    runtime_.stats[DropCause::damaged].add(batch.cut_out);
    for (BacklogReader::Item& item : batch.items) {
      if (!item.message) {
        runtime_.stats[item.terms.group != 0 ? DropCause::damaged : DropCause::session_ended].add();
        continue;
      }
      const Delivery delivery = SessionLog::revive(std::move(item.message), item.terms);
      groups_.take_back(delivery.message,
                        stored_as != 0 && delivery.terms.qos != mqtt::Qos::at_most_once);
    }
    if (backlog_logs_.consume(backlog, batch)) return;
  }
  std::unique_ptr<Backlog> done = std::move(line.front());
  line.pop_front();
  if (batch.is_damaged && stored_as != 0) return damaged_.push_back(std::move(done));
  runtime_.stats[DropCause::damaged].add(BacklogLogs::messages_of(*done));
  if (stored_as != 0) state_log_.write(durable::record::End{stored_as});
  backlog_logs_.close(std::move(done));
}

}  // namespace switchyard
