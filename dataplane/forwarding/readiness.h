// Keeps a starting node from serving until it has heard from the other nodes. A client's first
// message must find their routes, and its first SUBSCRIBE their retained messages. One shard's
// thread only.
#pragma once

#include "dataplane/forwarding/interest_announcer.h"
#include "dataplane/forwarding/remote_interests.h"

#include "dataplane/forwarding/session_forwarder.h"

namespace switchyard::cluster {

class Readiness {
 public:
  Readiness(Runtime& runtime, PeerRpc& peers, InterestAnnouncer& announcer,
            RemoteInterests& interests, SessionForwarder& sessions)
      : runtime_(runtime), peers_(peers), announcer_(announcer), interests_(interests),
        sessions_(sessions) {}

  bool is_ready() const {
    return peers_.node_state.ready_shards.load() == runtime_.fabric.shards();
  }
  std::size_t advance();

 private:
  Runtime& runtime_;
  PeerRpc& peers_;
  InterestAnnouncer& announcer_;
  RemoteInterests& interests_;
  SessionForwarder& sessions_;
  NodeSet outdated_;  // They had yet to bring their sessions to the partitions.
  bool is_counted_ = false;
};

}  // namespace switchyard::cluster
