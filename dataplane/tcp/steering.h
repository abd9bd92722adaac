// Gets each packet to the shard that has its connection. One shard's thread only.
//
// A flow's *ingress shard* is the one that the device sends it to, or else the one that its hash
// gives. That shard answers the SYN, and remembers where the connection went if it moves. A shard
// that does not know a flow passes its packets to the ingress shard. Lanes keep their order, so a
// connection arrives before the packets that follow it, and the ingress shard has forgotten a flow
// before its packets come back. Frames are lent, never copied, and return to their own queue.
#pragma once

#include <deque>

#include "dataplane/tcp/shared_state.h"
#include "dataplane/tcp/stack.h"

namespace switchyard::tcp {

class Steering {
 public:
  // How many frames a turn may take from the device. The rest of its buffers may be lent.
  static constexpr std::size_t kFramesATurn = 256;

  Steering(SharedState& shared, std::uint16_t shard, Stack& stack, Device& device);

  // Takes a filtered packet from this shard's queue, and its frame.
  void receive(Packet& packet, const Frame& frame);
  // Takes a frame of no use.
  void discard(const Frame& frame) { spent_[shard_].push_back(frame.buffer); }
  // Handles what other shards have sent, and returns how many records that was.
  std::size_t drain();
  // Only its ingress shard moves a connection.
  void move(Connection& connection, std::uint16_t home);

  // Gives back the frames that events have pointed into since the last call.
  void release_frames();
  void flush();

  // How many connections that began here are on other shards.
  std::size_t forwards() { return forwards_.all().size(); }

 private:
  enum class Kind : std::uint8_t { loan, returned, connection, departure, control };

  struct Loan {
    Packet packet;
    void* buffer;
    std::uint16_t lender;
    std::uint16_t ingress_shard;
  };

  struct Forward {
    Forward(Flow name, std::uint16_t shard) : flow(name), home(shard) {}

    Flow flow;
    std::uint16_t home;
  };

  void route(const Packet& packet, void* buffer, std::uint16_t lender, std::uint16_t ingress_shard);
  void broadcast(const Packet& packet);
  void dispatch(Bytes record);
  void write(std::uint16_t to, Kind kind, Bytes body) { senders_[to].write(bytes_of(kind), body); }

  SharedState& shared_;
  const std::uint16_t shard_;
  Stack& stack_;
  Device& device_;
  FlowTable<Forward> forwards_;
  std::deque<LaneSender> senders_;
  std::vector<std::vector<void*>> spent_;  // By lender.
  std::size_t lent_ = 0;
};

}  // namespace switchyard::tcp
