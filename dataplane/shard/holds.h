// Stops and restarts publishers, on any shard, for a queue or lane that is full. One shard's
// thread.
#pragma once

#include "dataplane/shard/records.h"

namespace switchyard {

class Shard;

class Backpressure {
 public:
  explicit Backpressure(Shard& shard) : shard_(shard) {}

  // Holds a publisher, if it is a client and is not in `held` already.
  void hold(HeldPublishers& held, SessionAddress publisher);
  void release(HeldPublishers& held);

  void receive(record::Hold hold);

 private:
  void tell(SessionAddress publisher, bool on);

  Shard& shard_;
};

}  // namespace switchyard
