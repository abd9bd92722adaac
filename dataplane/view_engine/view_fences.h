// Keeps a retained message from overtaking earlier events on its way through views. One shard's
// thread only.
//
// An event is mapped on its publisher's shard, and a retained message on its owner's. So the
// publisher's shard gives the retained message a *fence*, and the owner does not map it until that
// has passed. A fence passes when all earlier events have been mapped, and every shard has handled
// what they gave.
#pragma once

#include <vector>

#include "dataplane/runtime/runtime.h"
#include "dataplane/view_engine/fwd.h"
#include "dataplane/view_engine/records.h"

namespace switchyard {

class ViewFences {
 public:
  ViewFences(Runtime& runtime, ViewQueue& view_queue)
      : runtime_(runtime), queue_(view_queue), wanted_by_(runtime.fabric.shards()),
        passed_on_(runtime.fabric.shards()) {}

  // On the publisher's shard.
  void note_event() { has_new_events_ = true; }
  Fence request(ShardIndex owner);
  std::size_t advance() { return passed_ == wanted_ ? 0 : step(); }

  // On the owner's shard.
  bool has_passed(Fence fence) const { return fence.number <= passed_on_[fence.shard]; }
  void receive(record::Fenced fenced) { passed_on_[fenced.passed.shard] = fenced.passed.number; }

 private:
  std::size_t step();

  Runtime& runtime_;
  ViewQueue& queue_;
  bool has_new_events_ = false;
  // One fence is under way at a time, and serves all who asked before it began.
  std::uint64_t wanted_ = 0;
  std::uint64_t begun_ = 0;
  std::uint64_t passed_ = 0;
  std::size_t drains_left_ = 0;
  std::uint64_t last_input_ = 0;  // Of the queue, for the present drain.
  std::size_t barriers_left_ = 0;
  std::uint64_t barrier_ = 0;
  std::vector<std::uint64_t> wanted_by_;  // By owner.
  std::vector<std::uint64_t> passed_on_;  // By publisher's shard.
};

}  // namespace switchyard
