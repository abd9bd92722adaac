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
  backlog->session = backlog->store->log.take_serial();
  write(*backlog);
  stored_.push_back(std::move(backlog));
}

void Orphans::restore(std::unique_ptr<Backlog> backlog) { stored_.push_back(std::move(backlog)); }

// One that is being read goes when its turn comes.
void Orphans::abandon(const SessionStore& store) {
  for (const Line* const line : {&stored_, &damaged_}) {
    for (const std::unique_ptr<Backlog>& backlog : *line)
      backlog->is_abandoned |= backlog->store == &store;
  }
}

void Orphans::write(const Backlog& backlog) {
  backlog.store->log.write(durable::record::Session{.session = backlog.session});
  backlog_logs_.write_snapshot(backlog);
}

void Orphans::write_snapshot(const SessionStore& store) {
  for (const Line* const line : {&stored_, &damaged_}) {
    for (const std::unique_ptr<Backlog>& backlog : *line) {
      if (backlog->store == &store && !backlog->is_abandoned) write(*backlog);
    }
  }
}

std::size_t Orphans::step() {
  if (!recovery_.is_over() || runtime_.is_stopping() || commits_.is_shard_congested()) return 0;
  std::size_t work = read_first(scratch_) ? 1 : 0;
  if (commits_.is_well() && !stored_.empty() &&
      !transactions_.is_congested(*stored_.front()->store) && read_first(stored_))
    ++work;
  return work;
}

bool Orphans::read_first(Line& line) {
  if (line.empty()) return false;
  Backlog& backlog = *line.front();
  if (backlog.is_abandoned && !backlog.is_being_read) {
    backlog_logs_.close(std::move(line.front()));
    line.pop_front();
    return true;
  }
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
  if (batch.awaited_bytes != 0 || backlog.is_abandoned) return;
  if (!batch.is_damaged) {
    runtime_.stats[DropCause::damaged].add(batch.cut_out);
    for (BacklogReader::Item& item : batch.items) {
      if (!item.message) {
        runtime_.stats[item.terms.group != 0 ? DropCause::damaged : DropCause::session_ended].add();
        continue;
      }
      const Delivery delivery = SessionLog::revive(std::move(item.message), item.terms);
      groups_.take_back(delivery.message,
                        delivery.terms.qos != mqtt::Qos::at_most_once ? backlog.store : nullptr);
    }
    if (backlog_logs_.consume(backlog, batch)) return;
  }
  std::unique_ptr<Backlog> done = std::move(line.front());
  line.pop_front();
  if (batch.is_damaged && stored_as != 0) return damaged_.push_back(std::move(done));
  runtime_.stats[DropCause::damaged].add(BacklogLogs::messages_of(*done));
  if (stored_as != 0) done->store->log.write(durable::record::End{stored_as});
  backlog_logs_.close(std::move(done));
}

}  // namespace switchyard
