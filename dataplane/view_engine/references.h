// Keeps the reference topics, which are what views publish, that this shard owns. Each view and
// source that gives a retained topic makes a *claim* to it. This class picks the winning claim, and
// publishes what has changed. One shard's thread only.
//
// A retained reference topic has a mark in the trie, by which any shard refuses publishes to it. A
// change is queued until its mark has been added or removed, so publishers are already refused by
// the time that a subscriber sees the topic.
//
// If a destination refuses a value or a removal at QoS 1 or 2, it is published again later. It has
// taken effect all the same, and there may be no publisher to send it again.
#pragma once

#include <functional>

#include "dataplane/view_engine/records.h"
#include "dataplane/view_engine/view_log.h"

namespace switchyard {

class References {
 public:
  References(Runtime& runtime, Commits& commits, Recovery& recovery, Authors& authors,
             Router& router, Retained& retained, Views& views, ViewOutput& output,
             ViewThrottles& throttles, ViewLog& view_log)
      : runtime_(runtime), commits_(commits), recovery_(recovery), authors_(authors),
        router_(router), retained_(retained), views_(views), output_(output), throttles_(throttles),
        view_log_(view_log), references_(runtime.pool, runtime.fabric.settings.seed),
        changes_(runtime.pool), refused_(runtime.pool) {}

  void receive(const record::Derived& derived, Bytes bytes, ShardIndex from);
  void take(const record::Derived& derived, Bytes source, Bytes ancestors, const Author& author,
            Bytes packets, ShardIndex from);

  bool is_claimed(Bytes topic) const { return references_.contains(topic); }
  // Null unless the topic's retained value is a reference topic's.
  SharedProvenance provenance_of(Bytes topic) const;
  // A real value has come or gone, or the reference topic's own has expired, or the value that a
  // throttle kept back `has_waited`. `token` gets a result.
  void review(Bytes topic, const AckToken& token, bool has_waited = false);
  // Call when the timer of view 0 expires.
  void repeat_refused() { repeats_due_ = refused_.size(); }

  // At start-up. Call `settle_restored` after all claims; its work goes on while `is_restoring`.
  void restore_claim(Bytes topic, SharedProvenance provenance, Message message);
  void restore_shown(Bytes topic, SharedProvenance provenance, Message message);
  void settle_restored();
  bool is_restoring() const { return is_restoring_; }

  bool is_idle() const { return changes_.empty() && repeats_due_ == 0; }
  std::size_t advance() { return is_idle() ? 0 : work(); }

 private:
  struct ByRank {
    bool operator()(const SharedProvenance& left, const SharedProvenance& right) const {
      return std::tie(left->view, left->source) < std::tie(right->view, right->source);
    }
  };
  struct Reference {
    explicit Reference(Pool& pool) : claims(pool) {}

    PooledTree<SharedProvenance, Message, ByRank> claims;  // The first wins.
    SharedProvenance shown;                                // Of the value that is retained.
    std::uint32_t users = 0;  // What points at it: changes, aggregators and `refused_`.
    bool is_refused = false;  // A destination refused its last publication.
    bool is_marked = false;
  };
  using Entry = PooledTextMap<Reference>::value_type;
  // A change with a message and no entry is an event. One with neither ends a batch.
  struct Change {
    Entry* entry = nullptr;
    Message message;  // None removes the entry's topic.
    SharedProvenance provenance;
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
  void take_claim(Bytes topic, Message message, const Change& change, ViewLog::Changes* stored);
  void settle(Entry& entry, Change change);
  void mark(Entry& entry, bool on);
  void set_shown(Reference& reference, SharedProvenance provenance);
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
  ViewOutput& output_;
  ViewThrottles& throttles_;
  ViewLog& view_log_;
  PooledTextMap<Reference> references_;
  // Bounded by what senders may leave untaken, and by the throttles' memory.
  Ring<Change> changes_;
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
