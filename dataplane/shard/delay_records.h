// Keeps the acknowledged events that views delay in the state log, until all that they give has
// been stored in its turn. One shard's thread only.
#pragma once

#include <functional>

#include "dataplane/durable/state.h"
#include "dataplane/shard/view_state.h"

namespace switchyard {

class Shard;

class DelayRecords {
 public:
  explicit DelayRecords(Shard& shard);

  durable::Serial add(views::ViewId view, const ViewInput& input);
  void remove(durable::Serial serial);

  // Gives them back to their views, which are known by now.
  void restore(const durable::State& state);
  // Writes them again from `next` on, while `has_time`. True at the end.
  bool write_some(durable::Serial& next, const std::function<bool()>& has_time);

 private:
  struct Kept {
    durable::record::Delay head;
    Message message;
  };

  void write(Kept& kept);

  Shard& shard_;
  PooledTree<durable::Serial, Kept> kept_;
  std::int64_t last_arrival_ = 0;
};

}  // namespace switchyard
