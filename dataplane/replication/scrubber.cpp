#include "dataplane/replication/scrubber.h"

namespace switchyard::cluster {

namespace {

// With ten ticks a second, that is 2.5 MiB a second for each shard.
constexpr std::size_t kScrubbedATick = 256 * kKiB;
constexpr Duration kBetweenScrubs = std::chrono::seconds(10);

}  // namespace

void Scrubber::suspect(Replica& replica) {
  if (is_reading_ || hurries_to_) return;
  const std::uint64_t position = *std::exchange(replica.log.damaged_at, std::nullopt);
  if (replica.is_damaged) return;
  replica.scrubbed = replica.log.start();
  for (const log::Point& segment : replica.log.segments()) {
    if (segment.position <= position) replica.scrubbed = segment;
  }
  hurries_to_ = position;
  read(replica);
}

void Scrubber::tick() {
  if (is_reading_ || runtime_.now < rests_until_) return;
  while (Replica* const replica = replicas_.first_from(group_)) {
    group_ = replica->group;
    const log::Log& log = replica->log;
    // A log that keeps growing must not keep the others waiting.
    if (!end_) end_ = log.committed().position;
    if (!replica->is_damaged && !log.is_being_cut() && replica->assignment.replicas.size() > 1 &&
        replica->scrubbed.position < std::min(*end_, log.committed().position))
      return read(*replica);
    replica->scrubbed = log.start();
    ++group_.part;
    end_.reset();
  }
  group_ = {};
  rests_until_ = runtime_.now + kBetweenScrubs;
}

void Scrubber::read(Replica& replica) {
  is_reading_ = true;
  commits_.storage.read(
      replica.log, replica.scrubbed, kScrubbedATick,
      [this, group = replica.group, from = replica.scrubbed](const log::Reading& reading) {
        take(group, from, reading);
      },
      log::Reads::Reach::committed);
}

void Scrubber::take(ReplicaGroup group, const log::Point& from, const log::Reading& reading) {
  is_reading_ = false;
  const std::optional<std::uint64_t> goal = std::exchange(hurries_to_, std::nullopt);
  Replica* const replica = replicas_.first_from(group);
  if (replica == nullptr || replica->group != group || replica->scrubbed != from ||
      replica->log.is_being_cut())
    return;
  if (!reading.damage.empty()) return replicas_.note_damaged(*replica);
  replica->scrubbed = reading.next;
  if (goal && !reading.frames.empty() && reading.next.position <= *goal) {
    hurries_to_ = goal;
    read(*replica);
  }
}

}  // namespace switchyard::cluster
