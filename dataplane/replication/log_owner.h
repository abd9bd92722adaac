// A module that writes the log of an internal replica group while this shard leads that group. One
// shard's thread only.
#pragma once

#include "dataplane/peers/peer_rpc.h"

namespace switchyard::cluster {

class LogOwner {
 public:
  // This shard leads, and every in-sync replica has all of the log. From now on the owner may
  // append. What lies before the log's `limit` is on the disk of every in-sync replica. A new epoch
  // under the same leader does not interrupt this.
  virtual void begin_leading(std::uint32_t epoch) = 0;
  // The owner must neither append nor read again, since the log may be cut at once.
  virtual void end_leading() = 0;
  // Ten times a second, and in each turn in which the log's `limit` or the assignment may have
  // changed. It comes after the turn's commit has begun. True while it must come in each turn.
  virtual bool advance() = 0;
  // A batch from the `Producers` of any shard, whether or not this one leads. Returns what is wrong
  // with it, or null.
  virtual const char* receive(const Caller& caller, const frame::Append& append, Bytes entries) = 0;

 protected:
  ~LogOwner() = default;
};

}  // namespace switchyard::cluster
