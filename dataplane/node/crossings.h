// Sends messages to the nodes that want them. Those at QoS 1 or 2 are kept until the node has dealt
// with them, and sent again on a new trunk. One shard's thread only.
#pragma once

#include "dataplane/node/switchboard.h"

namespace switchyard::node {

class Crossings {
 public:
  using Routes = Peers::Routes;

  // Past this much that a node has not dealt with, its publishers are held.
  static constexpr std::size_t kWindowBytes = 4 * kMiB;
  // How long messages wait for a node that is alive and cannot be reached.
  static constexpr Duration kLongestWait = std::chrono::seconds(15);

  Crossings(Agent& agent, Shard& shard);

  void cross(const Run& run, Routes routes, const AckToken& token);
  void spread(const Run& run, Stamp stamp, std::optional<Routes> routes, const AckToken& token);
  void cross_to_group(NodeId node, const Route& group, const Run& run, const AckToken& token,
                      NodeSet tried);
  // A retained value that the node may lack. Nobody hears of it.
  void send_value(NodeId node, const Run& run, Stamp stamp);
  bool has_room(NodeId node) const { return ways_[node].bytes < kWindowBytes / 2; }

  void receive(NodeId node, const frame::Settled& settled);
  void note_connected(NodeId node);
  void tick();
  bool is_idle() const;

 private:
  struct Entry {
    AckToken token;  // It is owed a result if it awaits any.
    std::uint32_t size;
    std::uint8_t count;
    bool is_kept;
    bool must_arrive;  // A persistent session wants it, so it may not just be dropped.
  };

  struct Way {
    explicit Way(Pool& pool) : entries(pool), kept(pool) {}

    Ring<Entry> entries;
    Buffer kept;
    std::uint64_t first = 1;  // The number of the oldest entry.
    std::size_t bytes = 0;
    HeldPublishers held;
  };

  struct Audience {
    NodeSet all;
    NodeSet durable;
    bool has_retaining_view = false;
  };

  Audience audience_of(Routes routes) const;
  frame::Cross stamped(Stamp stamp) const;
  void send_to(NodeId node, frame::Cross cross, const Run& run, const AckToken& token,
               bool wants_result, bool must_arrive);
  void send(NodeId node, frame::Cross cross, Bytes name, const Run& run, const AckToken& token,
            bool must_arrive);
  void fail(NodeId node, const Entry& entry);
  void give_up(NodeId node);

  Agent& agent_;
  Shard& shard_;
  std::deque<Way> ways_;  // By node.
};

}  // namespace switchyard::node
