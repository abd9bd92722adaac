// The owner's side of reference topics: it settles which claim has a topic, and publishes what has
// changed. One shard's thread only.
//
// A retained reference topic has a mark in the trie, by which any shard refuses publishes to it.
// Changes wait in line until their marks have come or gone, so that what a subscriber has seen is
// already true for publishers.
//
// A value or a removal that a destination refuses at QoS 1 or 2 is published again later, since it
// has taken effect all the same, and there may be no publisher to send it again.
#pragma once

#include <functional>
#include <span>

#include "dataplane/view_engine/claim_records.h"
#include "dataplane/view_engine/fwd.h"
#include "dataplane/view_engine/records.h"

namespace switchyard {

class References {
 public:
  References(Runtime& runtime, Commits& commits, Recovery& recovery, Authors& authors,
             Router& router, Retained& retained, Views& views, ViewOutput& view_output,
             ViewThrottles& view_throttles, ClaimRecords& claim_records);

  void receive(const record::Derived& derived, Bytes bytes, ShardIndex from);
  void take(const record::Derived& derived, Bytes source, Bytes ancestors, const Author& author,
            Bytes packets, ShardIndex from);

  bool is_claimed(Bytes topic) const { return references_.contains(topic); }
  // Null unless the topic's retained value is a reference topic's.
  std::shared_ptr<const Provenance> provenance_of(Bytes topic) const;
  // A real value has come or gone, or the reference topic's own has expired, or the value that a
  // throttle kept back `has_waited`. `token` gets a result.
  void review(Bytes topic, const AckToken& token, bool has_waited = false);
  // Call when the timer of view 0 expires.
  void repeat_refused() { repeats_due_ = refused_.size(); }

  // At a start. The last comes after all claims, and its work goes on while `is_restoring`.
  void restore_claim(Bytes topic, std::shared_ptr<const Provenance> provenance, Message message);
  void restore_shown(Bytes topic, std::shared_ptr<const Provenance> provenance, Message message);
  void settle_restored();
  bool is_restoring() const { return is_restoring_; }

  bool is_idle() const { return line_.empty() && repeats_due_ == 0; }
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
    std::uint32_t in_line = 0;  // What points at it: changes, aggregators and `refused_`.
    bool is_refused = false;    // Its last publication was.
    bool is_marked = false;
  };
  using Entry = PooledTextMap<Reference>::value_type;
  // With a message and no entry it is an event. With neither it ends what came together.
  struct Change {
    Entry* entry = nullptr;
    Message message;  // None removes the entry's topic.
    Shared provenance;
    Author author;  // Of an event.
    AckToken token;
    std::uint64_t ticket = 0;  // Of the last change to the trie.
    views::ViewId view = 0;
    std::uint32_t cost = 0;
    ShardIndex from = 0;
    bool is_event = false;
    bool has_waited = false;  // For its throttle.
  };

  void count(views::ViewId view, views::Skip skip);
  bool admits(const Message& message, std::size_t old_bytes, const Change& change);
  void take_claim(Bytes topic, Message message, const Change& change,
                  ClaimRecords::Changes* stored);
  void settle(Entry& entry, Change change);
  void mark(Entry& entry, bool on);
  void set_shown(Reference& reference, Shared provenance);
  void erase_if_unused(Entry& entry);
  std::size_t work();
  void apply(const Change& change);
  void show(Entry& entry, const Change& change);
  void remove(Entry& entry, const AckToken& token);
  void publish(Entry& entry, const Message& message, const AckToken& token);
  void finish_publishing(Entry& entry, mqtt::Fault fault);
  void repeat_later(Entry& entry);
  std::size_t repeat_next();

  Runtime& runtime_;
  Commits& commits_;
  Recovery& recovery_;
  Authors& authors_;
  Router& router_;
  Retained& retained_;
  Views& views_;
  ViewOutput& view_output_;
  ViewThrottles& view_throttles_;
  ClaimRecords& claim_records_;
  PooledTextMap<Reference> references_;
  Ring<Change> line_;  // Bounded by what senders may leave untaken, and by the throttles' memory.
  std::uint64_t ticket_ = 0;
  std::string key_;
  bool is_restoring_ = false;
  Ring<std::reference_wrapper<Entry>> refused_;
  std::size_t repeats_due_ = 0;  // From its front.
  Duration pause_{};             // Before the last repeats.
  Instant repeated_at_;
  Timer timer_;
};

}  // namespace switchyard
