// The retained messages whose topics one shard owns. That shard's thread only.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <unordered_map>

#include "dataplane/base/hash.h"
#include "dataplane/session/session.h"
#include "matcher/scan.h"

namespace switchyard {

// Settles which of two values for a topic is the newer, whichever arrives first.
struct Stamp {
  Instant clock;
  ShardIndex shard = 0;

  auto operator<=>(const Stamp&) const = default;
};

inline bool is_system_topic(Bytes topic) {
  return topic.starts_with("$SYS") && (topic.size() == 4 || topic[4] == '/');
}

class RetainedStore {
 public:
  RetainedStore(Pool& pool, std::uint64_t seed)
      : pool_(pool), index_memory_(pool), by_topic_(0, Hasher{seed}) {}

  // How many topics have a value, those under $SYS apart.
  std::size_t size() const { return size_; }

  enum class Outcome : std::uint8_t { changed, unchanged, no_memory };

  // Keeps a PUBLISH, or removes its topic's value when the payload is empty.
  Outcome put(Bytes packet, mqtt::Version version, Stamp stamp, Instant now);
  // Keeps a value from before a restart, whatever the memory.
  void restore(Bytes topic, Message message) { set(topic, add(topic), std::move(message)); }
  // Gives `visit` the values from the topic `from` on, $SYS apart, while it returns true. Then
  // `from` is the next. True at the end.
  bool visit_some(std::string& from, const std::function<bool(const Message&)>& visit) const;

  // Gives `found` the values that match each key in turn, with the key's place, until the next
  // would pass `budget_bytes` or it has run long enough. `cursor.filter` ends at `keys.size()`.
  void scan(std::span<const matcher::Key> keys, ScanCursor& cursor, std::size_t budget_bytes,
            Instant now, const std::function<void(std::uint32_t, const Message&)>& found) const;

  // Frees some of what has expired or was removed, going on from where it last stopped. Returns
  // how many values had expired.
  std::size_t sweep(Instant now);

 private:
  // One without a message records a removal, until no older value can still be on its way.
  struct Entry {
    Message message;
    Stamp stamp;
  };
  struct Hasher {
    std::uint64_t seed;
    std::size_t operator()(Bytes topic) const { return hash_of(topic, seed); }
  };
  using Entries = std::map<std::string, Entry, matcher::LevelOrder>;

  Entry& add(Bytes topic);
  void set(Bytes topic, Entry& entry, Message message);
  Entries::iterator erase(Entries::iterator place);

  Pool& pool_;
  Charge index_memory_;
  Entries entries_;
  std::unordered_map<Bytes, Entry*, Hasher> by_topic_;
  std::size_t size_ = 0;
  std::size_t removal_bytes_ = 0;
  std::string sweep_from_;
};

}  // namespace switchyard
