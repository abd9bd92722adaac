#include "dataplane/ownership/partition_snapshots.h"

namespace switchyard::cluster {

namespace {

// A snapshot starts a segment on every replica, so they come no oftener than this.
constexpr Duration kBetweenSnapshots = std::chrono::milliseconds(500);
constexpr std::uint64_t kLeastGarbage = 256 * kKiB;
constexpr std::size_t kBacklogPiece = 256 * kKiB;

}  // namespace

PartitionSnapshots::PartitionSnapshots(Runtime& runtime, Commits& commits,
                                       BacklogReader& backlog_reader, Sessions& sessions,
                                       SessionRecovery& session_recovery, PartitionLog& log,
                                       std::function<void()> write_rest)
    : runtime_(runtime), backlog_reader_(backlog_reader), sessions_(sessions),
      session_recovery_(session_recovery), log_(log),
      snapshots_(runtime, commits, log, log.state_log),
      next_review_(runtime.now + kBetweenSnapshots) {
  snapshots_.expect(UINT64_MAX / 8);  // `advance` decides when one is due.
  snapshots_.add_writer([this, write_rest = std::move(write_rest)](const Snapshots::HasTime&) {
    StateLog& state_log = log_.state_log;
    const std::uint64_t before = log_.next_commit();
    walk_ = {.last = state_log.next_serial() - 1};
    state_log.write(durable::record::LastSerial{walk_.last});
    write_rest();
    memory_bytes_ = log_.next_commit() - before;
    log_.store.sessions.for_each([&](IndexTable::Entry entry) {
      unwritten_.push_back(Sessions::id_of(sessions_.at(entry.key)));
    });
    return true;
  });
  snapshots_.add_writer(std::bind_front(&PartitionSnapshots::write_sessions, this));
  snapshots_.add_writer([this](const Snapshots::HasTime&) { return write_backlogs(); });
}

// One is due when the log is twice what it would write, so each byte is written again at most once.
void PartitionSnapshots::advance() {
  if (!snapshots_.is_under_way()) {
    if (runtime_.now < next_review_ || runtime_.is_stopping()) return;
    next_review_ = runtime_.now + kBetweenSnapshots;
    std::uint64_t live_bytes = memory_bytes_;
    for (const auto& [id, backlog] : log_.store.backlogs)
      live_bytes += BacklogLogs::bytes_of(*backlog);
    const std::uint64_t least =
        std::min(kLeastGarbage, runtime_.fabric.settings.storage.cycle_bytes / 16);
    if (log_.state_log.log().bytes() < 2 * live_bytes + least) return;
    snapshots_.begin();
  }
  if (!walk_.is_reading && snapshots_.advance() != 0) log_.wake();
}

bool PartitionSnapshots::write_sessions(const Snapshots::HasTime& has_time) {
  const std::uint64_t before = log_.next_commit();
  SessionRecovery::WrittenMessages written;
  for (; !unwritten_.empty() && has_time(); unwritten_.pop_back()) {
    Session* const session = sessions_.find(unwritten_.back());
    if (session != nullptr && !session->ended) session_recovery_.write_session(*session, written);
  }
  memory_bytes_ += log_.next_commit() - before;
  return unwritten_.empty();
}

// What a session takes from its backlog meanwhile is written as a part of its queue.
bool PartitionSnapshots::write_backlogs() {
  const std::map<durable::Serial, Backlog*>& backlogs = log_.store.backlogs;
  for (auto found = backlogs.lower_bound(walk_.id);
       found != backlogs.end() && found->first <= walk_.last; ++found) {
    const Backlog& backlog = *found->second;
    if (walk_.id != found->first) {
      backlog.log->seal();
      walk_ = {walk_.last, found->first, backlog.cursor, backlog.log->end().position};
    }
    if (walk_.next.position < backlog.cursor.position) walk_.next = backlog.cursor;
    if (walk_.next.position >= walk_.end) continue;
    walk_.is_reading = true;
    backlog_reader_.read(
        backlog, {walk_.next, kBacklogPiece, walk_.end},
        [life = std::weak_ptr(life_), from = walk_.next](BacklogReader::Batch& batch) {
          if (const auto alive = life.lock()) (*alive)->write_items(from, batch);
        });
    return false;
  }
  return true;
}

// A read that the cursor has overtaken may have begun later than it asked, so it is made again.
void PartitionSnapshots::write_items(const log::Point& from, BacklogReader::Batch& batch) {
  walk_.is_reading = false;
  const auto found = log_.store.backlogs.find(walk_.id);
  if (found != log_.store.backlogs.end() && !batch.is_whole()) return;
  log_.wake();
  if (found == log_.store.backlogs.end() || from.offset + batch.items.size() != batch.next.offset)
    return;
  StateLog& state_log = log_.state_log;
  std::uint64_t offset = found->second->base + from.offset;
  for (BacklogReader::Item& item : batch.items) {
    if (item.message) {
      item.terms.message = state_log.reference_to(state_log.write_message(item.message));
      state_log.write(durable::record::Spill{walk_.id, offset, item.terms});
    }
    ++offset;
  }
  walk_.next = batch.next;
}

}  // namespace switchyard::cluster
