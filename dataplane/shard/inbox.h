// Reads the lanes from the other shards, and gives each record to its duty. One shard's thread.
#pragma once

#include <vector>

#include "dataplane/shard/records.h"

namespace switchyard {

class Shard;

class Inbox {
 public:
  explicit Inbox(Shard& shard);

  // Commands first, and then every message that was published before them. Barriers rely on that.
  std::size_t drain();
  // Ask after arming the doorbell.
  bool has_records() const;

 private:
  struct Source {
    Lane* lane;
    ShardIndex shard;
  };

  void dispatch(ShardIndex from, Bytes bytes);
  void receive_publish(Bytes bytes);

  Shard& shard_;
  std::vector<Source> sources_;
  std::vector<matcher::Value> routes_;
};

}  // namespace switchyard
