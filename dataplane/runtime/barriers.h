// Lets a shard wait until every shard has flushed the messages that it had written to its lanes.
// Once a barrier has passed, this shard has handled those that were for it. Any other shard has
// handled its own by the end of the turn in which it reads a later command. One shard's thread
// only.
#pragma once

#include <cstdint>
#include <vector>

#include "dataplane/runtime/records.h"

namespace switchyard {

class Outbox;

// One round is under way at a time, and serves all who asked before it began.
class Barriers {
 public:
  Barriers(ShardIndex shards, Outbox& outbox) : shards_(shards), outbox_(outbox) {}

  std::uint64_t request();
  bool has_passed(std::uint64_t barrier) const { return barrier <= passed_; }

  void receive(record::Barrier barrier, Bytes tail, ShardIndex from);
  // Call after flushing the outbox.
  std::size_t advance();

 private:
  const ShardIndex shards_;
  Outbox& outbox_;
  bool wanted_ = false;
  std::uint64_t passed_ = 0;
  std::size_t answers_due_ = 0;
  std::vector<ShardIndex> asking_;
  std::vector<ShardIndex> answering_;  // Once the outbox has published up to its marks.
};

}  // namespace switchyard
