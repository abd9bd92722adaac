// Finds a member of a shared group who may read a message, once the one whose turn it was may not.
// The search goes round the members' shards by way of the group's owner: once for a member who is
// online, and then for any. One shard's thread only.
#pragma once

#include "dataplane/shard/records.h"

namespace switchyard {

class Shard;

class GroupSearch {
 public:
  explicit GroupSearch(Shard& shard) : shard_(shard) {}

  void begin(const record::GroupDelivery& delivery, Bytes packet);
  void receive(const record::GroupSearch& search, Bytes packet);

 private:
  bool try_here(const record::GroupSearch& search, Bytes packet);
  void pass_on(record::GroupSearch search, Bytes packet);

  Shard& shard_;
};

}  // namespace switchyard
