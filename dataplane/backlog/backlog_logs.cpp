#include "dataplane/backlog/backlog_logs.h"

#include "dataplane/backlog/payload_logs.h"
#include "dataplane/durable/startup.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/state_log.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {
namespace {

// A frame is read whole, so it may refer to only about as much as it could hold itself.
constexpr std::uint64_t kMostSharedByAFrame = 64 * kKiB;

std::uint64_t unread_bytes(const Backlog& backlog) {
  return backlog.log->end().position - backlog.cursor.position;
}

}  // namespace

std::uint64_t BacklogLogs::bytes_of(const Backlog& backlog) {
  return unread_bytes(backlog) + backlog.shared_bytes;
}

std::uint64_t BacklogLogs::messages_of(const Backlog& backlog) {
  return backlog.log->end().offset - backlog.cursor.offset;
}

std::uint64_t BacklogLogs::bytes_on_all_shards() const {
  const std::uint64_t own = runtime_.stats[Stat::backlog_bytes].get();
  if (!others_bytes_) others_bytes_ = runtime_.fabric.total(Stat::backlog_bytes) - own;
  return own + *others_bytes_;
}

std::uint64_t BacklogLogs::segment_bytes() const {
  return std::clamp<std::uint64_t>(runtime_.limits.max_backlog_bytes / 32, 4 * kKiB,
                                   log::Log::kUsualSegmentBytes);
}

std::unique_ptr<Backlog> BacklogLogs::open(durable::Serial session) {
  log::Storage& storage = commits_.storage;
  const log::Name name = durable::backlog_name(state_log_.take_serial());
  log::Log& log = session != 0 ? storage.open(name) : storage.open_scratch(name);
  log.segment_bytes = segment_bytes();
  auto backlog = std::make_unique<Backlog>(Backlog{.log = &log, .session = session});
  write_place(*backlog);
  return backlog;
}

std::unique_ptr<Backlog> BacklogLogs::restore(const durable::StoredSession& stored) {
  log::Log* const log = commits_.storage.find(durable::backlog_name(stored.backlog.log));
  if (log == nullptr) return nullptr;
  log->segment_bytes = segment_bytes();
  // Only a repair can have left the cursor outside the log.
  const log::Point cursor{stored.backlog.position, stored.backlog.offset};
  auto backlog = std::make_unique<Backlog>(
      Backlog{.log = log,
              .cursor = cursor.position > log->end().position ? log->end() : cursor,
              .session = stored.head.session,
              .shares = stored.payload_usage,
              .has_group_messages = stored.backlog_has_group_messages});
  for (const auto& [id, bytes] : backlog->shares) {
    payload_logs_.hold(id);
    backlog->shared_bytes += bytes;
  }
  runtime_.stats[Stat::backlog_bytes].add(unread_bytes(*backlog));
  return backlog;
}

void BacklogLogs::close(std::unique_ptr<Backlog> backlog) {
  runtime_.stats[Stat::backlog_bytes].subtract(unread_bytes(*backlog));
  if (backlog->session == 0) {
    commits_.storage.drop(*backlog->log);
  } else {
    state_log_.write(durable::record::Backlog{backlog->session});
    commits_.after([this, log = backlog->log] { commits_.storage.drop(*log); });
  }
  for (const auto& [id, bytes] : backlog->shares) payload_logs_.release(id);
}

void BacklogLogs::write_snapshot(const Backlog& backlog) {
  write_place(backlog);
  for (const auto& [id, bytes] : backlog.shares) write_share(backlog, id, bytes);
}

void BacklogLogs::write_place(const Backlog& backlog) {
  if (backlog.session == 0) return;
  state_log_.write(durable::record::Backlog{backlog.session, backlog.log->name().id,
                                            backlog.cursor.position, backlog.cursor.offset},
                   switchyard::bytes_of(backlog.has_group_messages));
}

void BacklogLogs::write_share(const Backlog& backlog, durable::Serial log, std::uint64_t bytes) {
  if (backlog.session != 0)
    state_log_.write(durable::record::PayloadUsage{backlog.session, log, bytes});
}

char* BacklogLogs::extend(Backlog& backlog, std::size_t size,
                          const durable::record::Enqueue& terms) {
  if (terms.group != 0 && !std::exchange(backlog.has_group_messages, true)) write_place(backlog);
  if (backlog.log->growing_frame_bytes() == 0) backlog.frame_shared_bytes = 0;
  const std::uint64_t before = unread_bytes(backlog);
  char* const place = commits_.storage.append(*backlog.log, size, 1);
  runtime_.stats[Stat::backlog_bytes].add(unread_bytes(backlog) - before);
  return place;
}

void BacklogLogs::append(Backlog& backlog, const durable::record::Message& head, Bytes packet,
                         const durable::record::Enqueue& terms) {
  char* const place = extend(backlog, size_of(head, packet) + size_of(terms), terms);
  put_record(put_record(place, head, packet), terms);
}

void BacklogLogs::append(Backlog& backlog, const durable::record::Payload& payload,
                         const durable::record::Enqueue& terms, Bytes more_ids) {
  char* const place = extend(backlog, size_of(payload) + size_of(terms, more_ids), terms);
  put_record(put_record(place, payload), terms, more_ids);
  if ((backlog.frame_shared_bytes += payload.size) >= kMostSharedByAFrame) backlog.log->seal();

  const auto [share, is_new] = backlog.shares.try_emplace(durable::Serial{payload.log}, 0);
  if (is_new) payload_logs_.hold(payload.log);
  backlog.shared_bytes += payload.size;
  write_share(backlog, payload.log, share->second += payload.size);
}

// What a persistent session reads goes to the state log, so it waits while that is congested.
bool BacklogLogs::is_readable(const Backlog& backlog) {
  if (!backlog_reader_.has_memory_for(backlog.awaited_bytes)) return false;
  if (backlog.log->is_scratch()) return true;
  log::Storage& storage = commits_.storage;
  const bool is_uncommitted =
      backlog.cursor.position >= backlog.log->committed().position && unread_bytes(backlog) != 0;
  if (!is_uncommitted && !storage.is_congested()) return true;
  storage.request_commit();
  return false;
}

bool BacklogLogs::consume(Backlog& backlog, const BacklogReader::Batch& batch) {
  runtime_.stats[Stat::backlog_bytes].subtract(batch.next.position - backlog.cursor.position);
  backlog.cursor = batch.next;
  if (unread_bytes(backlog) == 0) return false;
  for (const BacklogReader::Item& item : batch.items) {
    if (item.payload.log != 0) take_from_share(backlog, item.payload);
  }
  write_place(backlog);
  trim(backlog);
  return true;
}

// After a repair a share may be missing, or too small.
void BacklogLogs::take_from_share(Backlog& backlog, const durable::record::Payload& payload) {
  const auto share = backlog.shares.find(durable::Serial{payload.log});
  if (share == backlog.shares.end()) return;
  const std::uint64_t taken = std::min(share->second, std::uint64_t{payload.size});
  backlog.shared_bytes -= taken;
  write_share(backlog, payload.log, share->second -= taken);
  if (share->second != 0) return;
  backlog.shares.erase(share);
  payload_logs_.release(payload.log);
}

// The segments behind the cursor can go once its place is stored.
void BacklogLogs::trim(const Backlog& backlog) {
  const std::uint64_t position = backlog.cursor.position;
  if (backlog.log->end_of_segment(0).position > position) return;
  log::Storage& storage = commits_.storage;
  if (backlog.log->is_scratch()) return storage.trim(*backlog.log, position);
  commits_.after([&storage, name = backlog.log->name(), position] {
    if (log::Log* const log = storage.find(name)) storage.trim(*log, position);
  });
}

}  // namespace switchyard
