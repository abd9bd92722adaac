#include "dataplane/node/scrubber.h"

#include "dataplane/node/agent.h"

namespace switchyard::node {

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
  if (is_reading_ || shard_.runtime.now < rests_until_) return;
  while (Replica* const replica = agent_.replicas.first_from(unit_)) {
    unit_ = replica->unit;
    const log::Log& log = replica->log;
    // A log that keeps growing must not keep the others waiting.
    if (!end_) end_ = log.committed().position;
    if (!replica->is_damaged && !log.is_being_cut() && replica->assignment.replicas.size() > 1 &&
        replica->scrubbed.position < std::min(*end_, log.committed().position))
      return read(*replica);
    replica->scrubbed = log.start();
    ++unit_.part;
    end_.reset();
  }
  unit_ = {};
  rests_until_ = shard_.runtime.now + kBetweenScrubs;
}

void Scrubber::read(Replica& replica) {
  is_reading_ = true;
  shard_.persistence.commits.storage.read(
      replica.log, replica.scrubbed, kScrubbedATick,
      [this, unit = replica.unit, from = replica.scrubbed](const log::Reading& reading) {
        take(unit, from, reading);
      },
      log::Reads::Reach::committed);
}

void Scrubber::take(Unit unit, const log::Point& from, const log::Reading& reading) {
  is_reading_ = false;
  const std::optional<std::uint64_t> goal = std::exchange(hurries_to_, std::nullopt);
  Replica* const replica = agent_.replicas.first_from(unit);
  if (replica == nullptr || replica->unit != unit || replica->scrubbed != from ||
      replica->log.is_being_cut())
    return;
  if (!reading.damage.empty()) return agent_.replicas.note_damaged(*replica);
  replica->scrubbed = reading.next;
  if (goal && !reading.frames.empty() && reading.next.position <= *goal) {
    hurries_to_ = goal;
    read(*replica);
  }
}

}  // namespace switchyard::node
