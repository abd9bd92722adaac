// The owner's side of reference topics: it settles which claim has a topic, and publishes what has
// changed. One shard's thread only.
//
// A retained reference topic has a mark in the trie, by which any shard refuses publishes to it.
// Changes wait in line until their marks have come or gone, so that what a subscriber has seen is
// already true for publishers.
#pragma once

#include <span>

#include "dataplane/shard/view_records.h"
#include "dataplane/shard/view_state.h"

namespace switchyard {

class Shard;

class References {
 public:
  explicit References(Shard& shard);

  void receive(const record::Derived& derived, Bytes bytes, ShardIndex from);
  void take(const record::Derived& derived, Bytes source, Bytes ancestors, Bytes packets,
            ShardIndex from);

  bool is_claimed(Bytes topic) const { return references_.contains(topic); }
  // Null unless the topic's retained value is a reference topic's.
  std::shared_ptr<const Provenance> provenance_of(Bytes topic) const;
  // A real value has come or gone, or the reference topic's own has expired. `origin` gets a
  // verdict.
  void review(Bytes topic, const Origin& origin);

  // Publishes the topic's latest value, which a throttle kept back.
  void release(Bytes topic, std::uint8_t depth);

  bool is_idle() const { return line_.empty(); }
  std::size_t advance() { return is_idle() ? 0 : work(); }

 private:
  using Shared = std::shared_ptr<const Provenance>;
  struct ByRank {
    bool operator()(const Shared& left, const Shared& right) const {
      return std::tie(left->view, left->source) < std::tie(right->view, right->source);
    }
  };
  struct Reference {
    explicit Reference(Pool& pool) : claims(pool) {}

    PooledTree<Shared, Message, ByRank> claims;  // The first wins.
    Shared shown;                                // Of the value that is retained.
    std::uint32_t in_line = 0;
    bool is_marked = false;
  };
  using Entry = PooledTextMap<Reference>::value_type;
  // With a message and no entry it is an event. With neither it ends what came together.
  struct Change {
    Entry* entry = nullptr;
    Message message;  // None removes the entry's topic.
    Shared provenance;
    Origin origin;
    std::uint64_t ticket = 0;  // Of the last change to the trie.
    views::ViewId view = 0;
    std::uint32_t cost = 0;
    ShardIndex from = 0;
    bool is_event = false;
    bool has_waited = false;  // For its throttle.
  };

  void count(views::ViewId view, views::Skip skip);
  void take_claim(Bytes topic, Message message, const Change& change);
  void settle(Entry& entry, Change change);
  void mark(Entry& entry, bool on);
  void set_shown(Reference& reference, Shared provenance);
  void erase_if_unused(Entry& entry);
  std::size_t work();
  void apply(const Change& change);
  void show(Entry& entry, const Change& change);
  void remove(Entry& entry, const Origin& origin);

  Shard& shard_;
  PooledTextMap<Reference> references_;
  Ring<Change> line_;  // Bounded by what senders may leave untaken, and by the throttles' memory.
  std::uint64_t ticket_ = 0;
  std::string key_;
};

}  // namespace switchyard
