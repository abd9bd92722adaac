#include "dataplane/view_engine/view_fences.h"

#include "dataplane/view_engine/view_state.h"

namespace switchyard {

Fence ViewFences::request(ShardIndex owner) {
  if (std::exchange(has_new_events_, false) && runtime_.fabric.shards() > 1) wanted_ = begun_ + 1;
  if (wanted_ == passed_) return {};
  wanted_by_[owner] = wanted_;
  return {wanted_, runtime_.index};
}

// What an event gives to the next view of a chain joins the end of the queue, so the queue is
// drained once for each view that a chain may have. The first barrier then has the results in their
// lanes, and the second has them handled.
std::size_t ViewFences::step() {
  SWITCHYARD_ASSERT(passed_ < wanted_ && begun_ - passed_ <= 1);
  std::size_t work = 0;
  if (begun_ == passed_) {
    ++begun_;
    drains_left_ = kLongestViewChain;
    last_input_ = queue_.inputs_added();
    barriers_left_ = 2;
  }
  for (; drains_left_ != 0; --drains_left_) {
    if (queue_.inputs_finished() < last_input_) return 0;
    last_input_ = queue_.inputs_added();
  }
  for (; runtime_.barriers.has_passed(barrier_) && barriers_left_ != 0; --barriers_left_, ++work)
    barrier_ = runtime_.barriers.request();
  if (!runtime_.barriers.has_passed(barrier_)) return work;
  passed_ = begun_;
  for (ShardIndex owner = 0; owner < runtime_.fabric.shards(); ++owner) {
    if (wanted_by_[owner] >= passed_)
      runtime_.outbox.send(owner, record::Fenced{{passed_, runtime_.index}});
  }
  return 1;
}

}  // namespace switchyard
