#include "dataplane/replication/follower.h"

namespace switchyard::cluster {

// If the log has nothing in common with the leader's, it is emptied and starts where that one does.
bool Follower::make_fit() {
  const log::Log& log = replica_.log;
  if (log.is_being_cut()) return false;
  const std::optional<log::Point> shared =
      replica_.epoch_cache.shared_with(epoch_cache_, log.end());
  if (shared && shared->position >= std::max(log.start().position, lead_.start.position)) {
    if (shared->position < log.end().position) replica_.cut(*shared);
  } else if (!log.segments().empty()) {
    replica_.cut(log.start());
  } else {
    replica_.begin_at(lead_.start);
  }
  return !log.is_being_cut();
}

// The leader-epoch cache must be on disk before the leader's frames, which may be written apart.
bool Follower::advance() {
  log::Storage& storage = commits_.storage;
  if (stage_ == Stage::cutting) {
    if (!make_fit()) return true;
    replica_.epoch_cache = epoch_cache_;
    replica_.store_epoch_cache();
    ticket_ = storage.request_commit();
    storage.hurry();
    stage_ = Stage::recording;
  }
  if (stage_ == Stage::lost) return false;
  const bool is_committed = storage.is_committed(ticket_);
  if (stage_ == Stage::recording && !is_committed) return true;
  const bool has_new_cursor = is_committed && std::exchange(stored_edition_, edition_) != edition_;
  if (std::exchange(stage_, Stage::copying) == Stage::recording || has_new_cursor ||
      replica_.log.committed().position != reported_)
    report();
  return !is_committed;
}

void Follower::report() {
  reported_ = replica_.log.committed().position;
  peers_.answer(leader_, frame::FollowerAck{replica_.group, lead_.term, replica_.log.committed(),
                                            stored_edition_, stage_ == Stage::lost});
}

// The start of a segment is not copied, since its first frame says all about it.
bool Follower::append(std::uint64_t position, Bytes bytes) {
  if (!bytes.empty() && !commits_.takes({}, bytes.size())) return false;
  while (!bytes.empty()) {
    std::size_t size = sizeof(log::Preamble);
    if (bytes.size() < size || !bytes.starts_with(log::Preamble::kMagic)) {
      log::Frame each;
      if (log::read_frame(bytes, position, each) != log::Integrity::intact ||
          !commits_.storage.copy(replica_.log, each))
        return false;
      commits_.storage.request_commit();
      size = each.size();
    }
    position += size;
    bytes.remove_prefix(size);
  }
  return true;
}

void Follower::receive(const frame::Copy& copy, Bytes tail) {
  if (stage_ != Stage::copying) return;
  Bytes progress = tail.substr(0, copy.producers * sizeof(frame::ProducerSequence));
  if (!append(copy.position, tail.substr(progress.size()))) {
    stage_ = Stage::lost;
    return report();
  }
  while (!progress.empty()) replica_.batches.note(record::take<frame::ProducerSequence>(progress));
  log::Log& log = replica_.log;
  if (copy.high_water.position > log.limit.position)
    log.limit = copy.high_water.position < log.end().position ? copy.high_water : log.end();
  if (copy.start > log.start().position) commits_.storage.trim(log, copy.start);
}

void Follower::receive(const frame::CursorCopy& cursor, Bytes text) {
  if (stage_ != Stage::copying || !replica_.group.is_subscription()) return;
  replica_.store.set(replica_.group.id, text);
  ticket_ = commits_.storage.request_commit();
  edition_ = cursor.edition;
}

}  // namespace switchyard::cluster
