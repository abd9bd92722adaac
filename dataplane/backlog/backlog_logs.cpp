#include "dataplane/backlog/backlog_logs.h"

#include "dataplane/backlog/payload_logs.h"
#include "dataplane/durable/startup.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/state_log.h"
#include "dataplane/runtime/runtime.h"

#include "dataplane/persistence/session_store.h"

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

std::unique_ptr<Backlog> BacklogLogs::open_log(bool is_scratch) {
  log::Storage& storage = commits_.storage;
  const log::Name name = durable::backlog_name(state_log_.take_serial());
  log::Log& log = is_scratch ? storage.open_scratch(name) : storage.open(name);
  log.segment_bytes = segment_bytes();
  return std::make_unique<Backlog>(Backlog{.log = &log, .id = name.id});
}

std::unique_ptr<Backlog> BacklogLogs::open(durable::Serial session, SessionStore* store) {
  std::unique_ptr<Backlog> backlog = open_log(store == nullptr || store->is_replicated());
  backlog->session = session;
  backlog->store = store;
  if (store != nullptr && store->is_replicated())
    store->backlogs[backlog->id = store->log.take_serial()] = backlog.get();
  write_place(*backlog);
  return backlog;
}

std::unique_ptr<Backlog> BacklogLogs::open_copy(const durable::StoredSession& stored,
                                                SessionStore& store) {
  std::unique_ptr<Backlog> backlog = open_log(true);
  backlog->session = stored.head.session;
  backlog->store = &store;
  backlog->has_group_messages = stored.backlog_has_group_messages;
  backlog->base = stored.backlog.offset;
  store.backlogs[backlog->id = stored.backlog.log] = backlog.get();
  return backlog;
}

std::unique_ptr<Backlog> BacklogLogs::restore(const durable::StoredSession& stored,
                                              SessionStore& store) {
  log::Log* const log = commits_.storage.find(durable::backlog_name(stored.backlog.log));
  if (log == nullptr) return nullptr;
  log->segment_bytes = segment_bytes();
  // Only a repair can have left the cursor outside the log.
  const log::Point cursor{stored.backlog.position, stored.backlog.offset};
  auto backlog = std::make_unique<Backlog>(
      Backlog{.log = log,
              .cursor = cursor.position > log->end().position ? log->end() : cursor,
              .session = stored.head.session,
              .store = &store,
              .id = log->name().id,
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
  if (SessionStore* const store = backlog->store; store != nullptr && !backlog->is_abandoned) {
    store->log.write(durable::record::Backlog{backlog->session});
    store->backlogs.erase(backlog->id);
  }
  if (backlog->log->is_scratch()) {
    commits_.storage.drop(*backlog->log);
  } else {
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
  backlog.store->log.write(
      durable::record::Backlog{backlog.session, backlog.id,
                               backlog.log->is_scratch() ? 0 : backlog.cursor.position,
                               backlog.base + backlog.cursor.offset},
      switchyard::bytes_of(backlog.has_group_messages));
}

void BacklogLogs::write_share(const Backlog& backlog, durable::Serial log, std::uint64_t bytes) {
  if (!backlog.log->is_scratch())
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

void BacklogLogs::replicate_last(const Backlog& backlog, durable::record::Enqueue terms,
                                 std::uint64_t message) {
  StateLog& log = backlog.store->log;
  terms.message = log.reference_to(message);
  log.write(
      durable::record::Spill{backlog.id, backlog.base + backlog.log->end().offset - 1, terms});
}

// What a persistent session reads goes to the state log, so it waits while that is congested.
bool BacklogLogs::is_readable(const Backlog& backlog) {
  if (!backlog_reader_.has_memory_for(backlog.awaited_bytes)) return false;
  if (backlog.session == 0) return true;
  log::Storage& storage = commits_.storage;
  const bool is_uncommitted = !backlog.log->is_scratch() &&
                              backlog.cursor.position >= backlog.log->committed().position &&
                              unread_bytes(backlog) != 0;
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
