// This node's copy of a partition, or of a subscription's cursor and dead letters. One shard's
// thread only.
#pragma once

#include "dataplane/cluster/leader_epoch_cache.h"
#include "dataplane/peers/peer_rpc.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/metadata_store.h"

namespace switchyard::cluster {

// The last batch of each producer that is in a log. It may know too little, which costs duplicates,
// but never too much.
class ProducerSequences {
 public:
  std::optional<std::uint64_t> last_of(std::uint64_t producer) const {
    const auto found = known_.find(producer);
    return found != known_.end() ? std::optional(found->second.number) : std::nullopt;
  }
  void note(const frame::ProducerSequence& progress) {
    if (known_.size() >= kMostProducers && !known_.contains(progress.producer)) forget();
    known_[progress.producer] = {progress.number, ++changes_};
  }
  void forget() { known_.clear(); }

  std::uint64_t changes() const { return changes_; }
  void append_changes_since(std::uint64_t change, std::string& bytes) const {
    for (const auto& [producer, last] : known_) {
      if (last.change > change) bytes += bytes_of(frame::ProducerSequence{producer, last.number});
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
  // The key of the leader-epoch cache in the metadata store. The low half gives the replica group's
  // shard, and the high half sets it apart from a cursor's key.
  static std::uint64_t store_key_of(ReplicaGroup group) {
    return std::uint64_t{group.part + 1} << 32 | group.slot();
  }
  static bool is_store_key(std::uint64_t key) { return key > UINT32_MAX; }
  static ReplicaGroup group_of_store_key(std::uint64_t key) {
    const auto part = static_cast<std::uint32_t>(key >> 32) - 1;
    return {static_cast<std::uint32_t>(key) - (part == ReplicaGroup::kSubscription ? 0 : part),
            part};
  }

  Replica(log::Storage& its_storage, MetadataStore& its_store, ReplicaGroup its_group)
      : storage(its_storage), store(its_store), group(its_group), log(storage.open(group.log())),
        epoch_cache(LeaderEpochCache::decode(store.find(store_key_of(group)))
                        .value_or(LeaderEpochCache())) {
    forget_positions();
  }

  void store_epoch_cache() const { store.set(store_key_of(group), epoch_cache.encode()); }
  void cut(const log::Point& end) {
    storage.cut(log, end);
    forget_positions();
  }
  // The log must have no segments.
  void begin_at(const log::Point& start) {
    storage.begin_at(log, start);
    forget_positions();
  }
  void forget_positions() {
    batches.forget();
    log.limit = scrubbed = log.start();
  }

  log::Storage& storage;
  MetadataStore& store;
  const ReplicaGroup group;
  log::Log& log;
  LeaderEpochCache epoch_cache;
  Assignment assignment;  // Of version 0 until there is one.
  ProducerSequences batches;
  log::Point scrubbed;
  bool is_damaged = false;
};

}  // namespace switchyard::cluster
