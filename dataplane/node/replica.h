// This node's copy of a partition, or of a subscription's place and dead letters. One shard's
// thread only.
#pragma once

#include "dataplane/cluster/lineage.h"
#include "dataplane/node/switchboard.h"

namespace switchyard::node {

// The last batch of each producer that is in a log. It may know too little, which costs duplicates,
// but never too much.
class Batches {
 public:
  std::optional<std::uint64_t> last_of(std::uint64_t producer) const {
    const auto found = known_.find(producer);
    return found != known_.end() ? std::optional(found->second.number) : std::nullopt;
  }
  void note(const frame::Progress& progress) {
    if (known_.size() >= kMostProducers && !known_.contains(progress.producer)) forget();
    known_[progress.producer] = {progress.number, ++changes_};
  }
  void forget() { known_.clear(); }

  std::uint64_t changes() const { return changes_; }
  void append_changes_since(std::uint64_t change, std::string& bytes) const {
    for (const auto& [producer, last] : known_) {
      if (last.change > change) bytes += bytes_of(frame::Progress{producer, last.number});
    }
  }

 private:
  static constexpr std::size_t kMostProducers = 16'384;

  struct Last {
    std::uint64_t number;
    std::uint64_t change;
  };

  std::map<std::uint64_t, Last> known_;
  std::uint64_t changes_ = 0;
};

struct Replica {
  // The low half gives the unit's shard, and the high half sets it apart from a place.
  static std::uint64_t note_key_of(Unit unit) {
    return std::uint64_t{unit.part + 1} << 32 | unit.slot();
  }
  static bool is_note_key(std::uint64_t key) { return key > UINT32_MAX; }
  static Unit unit_of_note(std::uint64_t key) {
    const auto part = static_cast<std::uint32_t>(key >> 32) - 1;
    return {static_cast<std::uint32_t>(key) - (part == Unit::kSubscription ? 0 : part), part};
  }

  Replica(Shard& its_shard, Unit its_unit)
      : shard(its_shard), unit(its_unit), log(shard.persistence.commits.storage.open(unit.log())),
        lineage(cluster::Lineage::decode(shard.persistence.metadata.find(note_key_of(unit)))
                    .value_or(cluster::Lineage())) {
    forget_positions();
  }

  void store_lineage() const {
    shard.persistence.metadata.set(note_key_of(unit), lineage.encode());
  }
  void cut(const log::Point& end) {
    shard.persistence.commits.storage.cut(log, end);
    forget_positions();
  }
  // The log must have no segments.
  void begin_at(const log::Point& start) {
    shard.persistence.commits.storage.begin_at(log, start);
    forget_positions();
  }
  void forget_positions() {
    batches.forget();
    log.limit = scrubbed = log.start();
  }

  Shard& shard;
  const Unit unit;
  log::Log& log;
  cluster::Lineage lineage;
  Assignment assignment;  // Of version 0 until there is one.
  Batches batches;
  log::Point scrubbed;
  bool is_damaged = false;
};

}  // namespace switchyard::node
