// Keeps in the state log what views need after a restart. One shard's thread only.
//
// It stores the acknowledged messages that `delay` and `throttle` hold back, until their results
// are on disk. It also stores the claims that the retained sources would not give again, on the
// shard that owns their reference topics.
//
// A claim is written only after all that was published for it is on disk. Otherwise a crash could
// keep the claim and lose the publication, and a repeat of the source would then change nothing.
#pragma once

#include <functional>
#include <vector>

#include "dataplane/durable/state.h"
#include "dataplane/view_engine/fwd.h"
#include "dataplane/view_engine/view_state.h"

namespace switchyard {

class ViewLog {
 public:
  ViewLog(Runtime& runtime, Commits& commits, StateLog& state_log, Authors& authors,
          Retained& retained, Views& views, ViewDelays& delays, ViewThrottles& throttles,
          References& references)
      : runtime_(runtime), commits_(commits), state_log_(state_log), authors_(authors),
        retained_(retained), views_(views), delays_(delays), throttles_(throttles),
        references_(references), items_(runtime.pool), claims_(runtime.pool),
        repeated_bytes_(runtime.pool) {}

  // A message that is delayed or throttled.
  struct Item {
    views::ViewId view = 0;
    bool is_throttled = false;
    std::uint8_t depth = 0;
    Message message;
    Author author;
    SharedProvenance provenance;
  };
  // Stores an item in place of the record `serial`, or of none if that is 0, and sets `serial`.
  // `since` is when its delay or its period began. The token gets a result after the commit, or
  // a refusal at once, and then this is false.
  bool store(durable::Serial& serial, Item item, Instant since, const AckToken& token);
  // 0 is none.
  void remove(durable::Serial serial);

  struct Change;
  // Changes to one view's claims for one source.
  struct Changes {
    SharedProvenance provenance;
    std::vector<Change, PoolAllocator<Change>> list;
    AckToken token;  // For what is published of them.
  };

  // The changes are written once their token has had its results. Then `parent` gets the result
  // that it is owed: after the commit, if `is_promised`.
  Changes& open_claims(const SharedProvenance& provenance, const AckToken& parent,
                       bool is_promised);
  // An empty `message` withdraws the claim.
  void add_claim(Changes& changes, Bytes topic, Message message);
  // Removes a claim's record without waiting for anything.
  void remove_claim(const SharedProvenance& provenance, Bytes topic);

  // Gives all that is stored back to its views, which are known by now.
  void restore(const durable::State& state);
  // For a snapshot. Each rewrites its records from `next` on, while `has_time`. True at the end.
  bool write_items(durable::Serial& next, const std::function<bool()>& has_time);
  bool write_claims(std::uint64_t& next, const std::function<bool()>& has_time);

 private:
  // What the log has for one claim.
  struct KeptClaim {
    SharedProvenance provenance;
    Message message;            // None if the log has no such claim.
    std::uint64_t number = 0;   // Of the change that was written last. Batches end in any order.
    std::uint32_t pending = 0;  // Changes that are in batches.
  };
  using KeptClaims = PooledTree<std::uint64_t, KeptClaim>;

  struct KeptItem {
    Item item;
    std::int64_t since;
  };
  using KeptItems = PooledTree<durable::Serial, KeptItem>;

  void write(const KeptItems::value_type& kept);
  // Of the message that was written last.
  void write_provenance(const Provenance& provenance);
  // Null if the message has none.
  SharedProvenance revive_provenance(const durable::StoredMessage& stored_message,
                                     views::ViewId view, std::uint64_t fingerprint = 0,
                                     bool is_of_event = false);
  void restore_items(const durable::State& state);
  Change begin_change(const Provenance& provenance, Bytes topic, Message message);
  void end_change(const SharedProvenance& provenance, const Change& change);
  bool has_already(const KeptClaim& kept, const Provenance& provenance,
                   const Message& message) const;
  void set(KeptClaim& kept, SharedProvenance provenance, Message message);
  void write(const Provenance& provenance, const Message& message);

  Runtime& runtime_;
  Commits& commits_;
  StateLog& state_log_;
  Authors& authors_;
  Retained& retained_;
  Views& views_;
  ViewDelays& delays_;
  ViewThrottles& throttles_;
  References& references_;
  KeptItems items_;
  std::int64_t last_arrival_ = 0;
  KeptClaims claims_;  // By a secret hash of the view, the source and the topic.
  // Each record repeats its provenance. Charging for that keeps the log in proportion to memory.
  Charge repeated_bytes_;
  std::uint64_t last_number_ = 0;
};

struct ViewLog::Change {
  KeptClaims::iterator kept;
  std::uint64_t number;
  Message message;  // A withdrawal has no payload.
};

}  // namespace switchyard
