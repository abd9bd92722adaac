// Keeps in the state log the claims that a restart could not work out from the retained sources.
// They are stored on the shard that owns their reference topics. One shard's thread only.
//
// A claim is written only after all that was published for it is on disk. Otherwise a crash could
// keep the claim and lose the publication, and a repeat of the source would then change nothing.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dataplane/durable/state.h"
#include "dataplane/view_engine/fwd.h"
#include "dataplane/view_engine/view_state.h"

namespace switchyard {

class ClaimRecords {
 public:
  using Shared = std::shared_ptr<const Provenance>;

  ClaimRecords(Runtime& runtime, Commits& commits, StateLog& state_log, Authors& authors,
               Retained& retained, Views& views, References& references);

  struct Change;
  // Changes to one view's claims for one source.
  struct Changes {
    Shared provenance;
    std::vector<Change, PoolAllocator<Change>> list;
    AckToken token;  // For what is published of them.
  };

  // The changes are written once their token has had its results. Then `parent` gets the result
  // that it is owed: after the commit, if `is_promised`.
  Changes& open(const Shared& provenance, const AckToken& parent, bool is_promised);
  // No message withdraws the claim.
  void add(Changes& changes, Bytes topic, Message message);
  // Removes a claim's record without waiting for anything.
  void remove(const Shared& provenance, Bytes topic);

  // Gives them back to their views, which are known by now.
  void restore(const durable::State& state);
  // Writes them again from `next` on, while `has_time`. True at the end.
  bool write_some(std::uint64_t& next, const std::function<bool()>& has_time);

 private:
  // What the log has for one claim.
  struct Kept {
    Shared provenance;
    Message message;            // None if the log has no such claim.
    std::uint64_t number = 0;   // Of the change that was written last. Batches end in any order.
    std::uint32_t pending = 0;  // Changes that are in batches.
  };
  using KeptClaims = PooledTree<std::uint64_t, Kept>;

  Change begin_change(const Provenance& provenance, Bytes topic, Message message);
  void end_change(const Shared& provenance, const Change& change);
  bool has_already(const Kept& kept, const Provenance& provenance, const Message& message) const;
  void set(Kept& kept, Shared provenance, Message message);
  void write(const Provenance& provenance, const Message& message);

  Runtime& runtime_;
  Commits& commits_;
  StateLog& state_log_;
  Authors& authors_;
  Retained& retained_;
  Views& views_;
  References& references_;
  KeptClaims kept_;  // By a secret hash of the view, the source and the topic.
  // Each record repeats its provenance. Charging for that keeps the log in proportion to memory.
  Charge repeated_bytes_;
  std::uint64_t last_number_ = 0;
};

struct ClaimRecords::Change {
  KeptClaims::iterator kept;
  std::uint64_t number;
  Message message;  // A withdrawal has no payload.
};

}  // namespace switchyard
