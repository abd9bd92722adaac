// `throttle to`: counts each reference topic's updates, on the shard that owns it. A topic's period
// begins with its first update. One shard's thread only.
#pragma once

#include "dataplane/shard/view_state.h"

namespace switchyard {

class Shard;

class ViewThrottles {
 public:
  explicit ViewThrottles(Shard& shard) : shard_(shard) {}

  // Whether an update must wait for the end of its period. `event` is empty for a retained value,
  // which is read again then. When the view's share of memory is used up, updates pass.
  bool keeps_back(LiveView& live, Bytes topic, Message event, std::uint8_t depth);
  // Ends some of the periods that are over, and says when the next will be.
  Instant end_periods(LiveView& live);

 private:
  using Period = ThrottlePeriods::Period;

  std::optional<views::Throttle> throttle_of(const LiveView& live) const;
  bool has_room(const LiveView& live, std::size_t bytes) const;
  static Period clear(LiveView& live, Period& period);
  void publish(LiveView& live, const Period& kept);

  Shard& shard_;
};

}  // namespace switchyard
