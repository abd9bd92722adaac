// Empties a draining node over about twenty seconds: disconnects its clients, and has other nodes
// take the sessions of those that are away. One shard's thread only.
#pragma once

#include "dataplane/delivery/module.h"
#include "dataplane/peers/peer_rpc.h"

namespace switchyard::cluster {

class NodeDrain final : public PeerObserver {
 public:
  NodeDrain(Runtime& runtime, Recovery& recovery, Connections& connections, SessionLog& session_log,
            Sessions& sessions, PeerRpc& peers)
      : runtime_(runtime), recovery_(recovery), connections_(connections),
        session_log_(session_log), sessions_(sessions), peers_(peers) {}

  void tick() override;

 private:
  Runtime& runtime_;
  Recovery& recovery_;
  Connections& connections_;
  SessionLog& session_log_;
  Sessions& sessions_;
  PeerRpc& peers_;
  std::uint64_t each_tick_ = 0;
  std::uint32_t next_session_ = 0;
  std::size_t turn_ = 0;
};

}  // namespace switchyard::cluster
