// Gives this node's subscribers what other nodes send, once each, and tells the senders how far
// that has got. One shard's thread only.
//
// A trunk is always read. A full queue holds a sender by keeping back that news.
#pragma once

#include "dataplane/node/switchboard.h"

namespace switchyard::node {

class Arrivals {
 public:
  Arrivals(Agent& agent, Shard& shard) : agent_(agent), shard_(shard) {}

  void welcome(const Greeting& guest, const Caller& caller);
  void receive(const Greeting& guest, Bytes whole);
  // On a group's owner. `token` is owed a result.
  void distribute(Bytes whole, const AckToken& token, NodeSet also_tried = {});
  void tick();
  void advance();

 private:
  struct Awaited {
    std::uint64_t number;
    bool is_done = false;
    bool is_refused = false;
  };

  // It outlasts a trunk, so that what is sent again is known.
  struct Source {
    Session* publisher = nullptr;  // It stands for all of that shard's.
    Caller caller;
    std::uint64_t incarnation = 0;
    std::uint64_t last = 0;
    std::uint64_t told = 0;
    std::uint64_t refused = 0;
    std::size_t untold_bytes = 0;
    std::deque<Awaited> awaited;  // The sender's window bounds it.
    bool is_due = false;
  };

  void make_due(Source& source);
  bool report(Source& source);

  Agent& agent_;
  Shard& shard_;
  std::unordered_map<std::uint32_t, Source> sources_;
  std::vector<Source*> due_;
};

}  // namespace switchyard::node
