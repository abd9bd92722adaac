// The retained messages whose topics one shard owns. That shard's thread only.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "dataplane/base/index_table.h"
#include "dataplane/base/pooled.h"
#include "dataplane/message/author.h"
#include "dataplane/message/retained_stamp.h"
#include "dataplane/retained/last_level_index.h"
#include "dataplane/session/subscribe_job.h"
#include "matcher/scan.h"

namespace switchyard {

class RetainedStore {
 public:
  // A removal is remembered in case an older value is still on its way: for a few seconds, or in a
  // cluster until `forget_before` passes it. There an expiry counts as a removal too.
  RetainedStore(Pool& pool, std::uint64_t seed, bool is_in_cluster)
      : pool_(pool), is_in_cluster_(is_in_cluster), index_memory_(pool), seed_(seed),
        by_last_level_(seed) {}

  // How many topics have a value, those under $SYS apart.
  std::size_t size() const { return size_; }

  enum class Outcome : std::uint8_t {
    changed,
    unchanged,
    restamped,  // A removal in a cluster found no value, but another node may have one.
    no_memory,
    too_many_removals,
  };

  // Keeps a PUBLISH, or removes its topic's value when the payload is empty. A reference topic's
  // value gives way to a real one, but not to a removal. What `is_resync` has been accepted by
  // another node already, so the limit on removals does not apply to it.
  Outcome put(Bytes packet, const mqtt::Publish& fields, mqtt::Version version, Stamp stamp,
              Instant now, const Author& author, bool is_resync);
  // Brings into the cache what `put` will read for these topics.
  void prefetch(std::span<const Bytes> topics);
  // Sets or removes the value of a topic that has no real one, whatever the memory. Gives the old.
  Message put_reference(Bytes topic, Message message, Instant now);
  // It may have expired.
  Message find(Bytes topic) const;
  bool has_real(Bytes topic) const;
  // Of a real value.
  Author author_of(Bytes topic) const;
  // Keeps a value from before a restart, whatever the memory.
  void restore(Bytes topic, Message message, Stamp stamp = {}, Author author = {}) {
    Entry& entry = add(topic);
    entry.stamp = stamp;
    entry.author = std::move(author);
    set(topic, entry, std::move(message));
  }
  // Gives `visit` the real values and the removals from the topic `from` on, $SYS apart, while it
  // returns true. Then `from` is the next. True at the end.
  using VisitValue = std::function<bool(Bytes topic, const Message&, Stamp)>;
  bool visit_some(std::string& from, const VisitValue& visit) const;

  // Gives `visit` the levels that follow `prefix`, from the topic `from` on: each once with its own
  // value and since when it has that, if it is known, and once without if there are values below
  // it. True when there are no more, or `visit` has returned false. Otherwise `from` is the next.
  using VisitBranch = std::function<bool(Bytes, const Message&, std::optional<Instant>)>;
  bool visit_branches(Bytes prefix, std::string& from, Instant now, const VisitBranch& visit) const;

  // Gives `found` the values that match each key in turn, with the key's place, until the next
  // would pass `budget_bytes` or it has run long enough. `cursor.filter` ends at `keys.size()`.
  void scan(std::span<const matcher::Key> keys, ScanCursor& cursor, std::size_t budget_bytes,
            Instant now, const std::function<void(std::uint32_t, const Message&)>& found) const;

  // Frees some of what has expired or was removed, going on from where it last stopped. `expired`
  // is told of each value, and must not change the store. It is left to remove a reference topic's.
  void sweep(Instant now, const std::function<void(Bytes topic, bool is_reference)>& expired);

  void forget_before(Instant horizon);
  // While removals take much memory, it frees them faster than `sweep` does. False when idle.
  bool forget_some();

 private:
  // One without a message records a removal, until no older value can still be on its way.
  struct Entry {
    std::string topic;
    Message message;
    Author author;
    Stamp stamp;  // Of the last real value or removal.
    bool is_reference = false;
  };

  using Entries = std::map<Bytes, Entry*, matcher::LevelOrder>;

  std::uint32_t key_of(Bytes topic) const {
    return static_cast<std::uint32_t>(hash_of(topic, seed_));
  }
  IndexTable::Entry* slot_of(Bytes topic) const;
  Entry* entry_of(Bytes topic) const;

  bool find_candidates(matcher::Key key, Bytes from, std::size_t& steps) const;
  bool is_forgotten(const Entry& removal, Instant now) const;
  std::size_t most_removal_bytes() const;
  Entry& add(Bytes topic);
  void set(Bytes topic, Entry& entry, Message message);
  Entries::iterator erase(Entries::iterator place);

  Pool& pool_;
  const bool is_in_cluster_;
  Instant horizon_ = Instant::min();
  Charge index_memory_;
  const std::uint64_t seed_;
  mutable Slab<Entry> slab_;
  Entries entries_;
  IndexTable by_topic_;  // From a topic's hash to its place in the slab.
  LastLevelIndex by_last_level_;
  std::vector<std::uint32_t> prefetching_;
  mutable std::vector<std::uint32_t> candidates_;
  std::size_t size_ = 0;
  std::size_t removal_bytes_ = 0;
  std::string sweep_from_;
  std::optional<std::string> forget_from_;
};

}  // namespace switchyard
