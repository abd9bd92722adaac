#include "dataplane/node/follower.h"

#include "dataplane/node/agent.h"

namespace switchyard::node {

// A log that shares nothing that the leader still has begins anew, where the leader's does.
bool Follower::make_fit() {
  const log::Log& log = replica_.log;
  if (log.is_being_cut()) return false;
  const std::optional<log::Point> shared = replica_.lineage.shared_with(lineage_, log.end());
  if (shared && shared->position >= std::max(log.start().position, lead_.start.position)) {
    if (shared->position < log.end().position) replica_.cut(*shared);
  } else if (!log.segments().empty()) {
    replica_.cut(log.start());
  } else {
    replica_.begin_at(lead_.start);
  }
  return !log.is_being_cut();
}

// The leader's lineage is on disk before any of its frames, which may be written apart from it.
bool Follower::advance() {
  log::Storage& storage = replica_.shard.persistence.commits.storage;
  if (stage_ == Stage::cutting) {
    if (!make_fit()) return true;
    replica_.lineage = lineage_;
    replica_.store_lineage();
    ticket_ = storage.request_commit();
    storage.hurry();
    stage_ = Stage::recording;
  }
  if (stage_ == Stage::lost) return false;
  const bool is_committed = storage.is_committed(ticket_);
  if (stage_ == Stage::recording && !is_committed) return true;
  const bool has_new_place = is_committed && std::exchange(stored_edition_, edition_) != edition_;
  if (std::exchange(stage_, Stage::copying) == Stage::recording || has_new_place ||
      replica_.log.committed().position != reported_)
    report();
  return !is_committed;
}

void Follower::report() {
  reported_ = replica_.log.committed().position;
  agent_.switchboard.answer(leader_,
                            frame::Following{replica_.unit, lead_.term, replica_.log.committed(),
                                             stored_edition_, stage_ == Stage::lost});
}

// The start of a segment is not copied, since its first frame says all about it.
bool Follower::append(std::uint64_t position, Bytes bytes) {
  Commits& commits = replica_.shard.persistence.commits;
  if (!bytes.empty() && !commits.takes({}, bytes.size())) return false;
  while (!bytes.empty()) {
    std::size_t size = sizeof(log::Preamble);
    if (bytes.size() < size || !bytes.starts_with(log::Preamble::kMagic)) {
      log::Frame each;
      if (log::read_frame(bytes, position, each) != log::Integrity::intact ||
          !commits.storage.copy(replica_.log, each))
        return false;
      commits.storage.request_commit();
      size = each.size();
    }
    position += size;
    bytes.remove_prefix(size);
  }
  return true;
}

void Follower::receive(const frame::Copy& copy, Bytes tail) {
  if (stage_ != Stage::copying) return;
  Bytes progress = tail.substr(0, copy.producers * sizeof(frame::Progress));
  if (!append(copy.position, tail.substr(progress.size()))) {
    stage_ = Stage::lost;
    return report();
  }
  while (!progress.empty()) replica_.batches.note(record::take<frame::Progress>(progress));
  log::Log& log = replica_.log;
  if (copy.high_water.position > log.limit.position)
    log.limit = copy.high_water.position < log.end().position ? copy.high_water : log.end();
  if (copy.start > log.start().position)
    replica_.shard.persistence.commits.storage.trim(log, copy.start);
}

void Follower::receive(const frame::Place& place, Bytes text) {
  if (stage_ != Stage::copying || !replica_.unit.is_subscription()) return;
  replica_.shard.persistence.metadata.set(replica_.unit.id, text);
  ticket_ = replica_.shard.persistence.commits.storage.request_commit();
  edition_ = place.edition;
}

}  // namespace switchyard::node
