// Gives this node's subscribers what other nodes send, once each, and tells the senders how far
// that has got. One shard's thread only.
//
// A peer connection is always read. Backpressure reaches a sender by delaying its acknowledgements.
#pragma once

#include "dataplane/delivery/groups.h"
#include "dataplane/peers/peer_rpc.h"
#include "dataplane/routing/router.h"
#include "dataplane/view_engine/views.h"

namespace switchyard::cluster {

// Goes on a lane to a group's owner, and a `Forward` frame follows. The token is owed a result.
struct GroupForward {
  static constexpr record::Kind kKind = record::Kind::group_forward;
  AckToken token;
  NodeSet also_tried;
};

class ForwardReceiver final : public PeerObserver {
 public:
  ForwardReceiver(Runtime& runtime, Authors& authors, PublishPolicy& policy, Router& router,
                  Retained& retained, Groups& groups, Views& views, PeerRpc& peers)
      : runtime_(runtime), authors_(authors), policy_(policy), router_(router), retained_(retained),
        groups_(groups), views_(views), peers_(peers) {}

  void note_accepted(const Caller& caller) override;
  void take(const PeerIdentity& inbound, Bytes whole);
  void receive(const GroupForward& forwarded, Bytes whole);
  // Call before the frames move, and before any other request takes effect.
  void route_pending() { route_batch({PublishSource::peer}, false); }
  void tick() override;
  void advance();

 private:
  struct Awaited {
    std::uint64_t number;
    bool is_done = false;
    bool is_refused = false;
  };

  // It outlasts a peer connection, so that what is sent again is known.
  struct Source {
    PublisherAddress publisher;  // It stands for all of that shard's publishers.
    Caller caller;
    std::uint64_t incarnation = 0;
    std::uint64_t last = 0;
    std::uint64_t told = 0;
    std::uint64_t refused = 0;
    std::size_t untold_bytes = 0;
    std::deque<Awaited> awaited;  // The sender's window bounds it.
    bool is_due = false;
  };

  // The token stays the same until the batch is routed.
  void add(const Run& run, const AckToken& token, const Publisher& publisher, bool is_for_views);
  void route_batch(const Publisher& publisher, bool is_for_views);
  void make_due(Source& source);
  bool report(Source& source);

  Runtime& runtime_;
  Authors& authors_;
  PublishPolicy& policy_;
  Router& router_;
  Retained& retained_;
  Groups& groups_;
  Views& views_;
  PeerRpc& peers_;
  PublishBatch batch_{runtime_.pool};

  AckToken token_;
  std::vector<matcher::Value> own_routes_;
  std::unordered_map<std::uint32_t, Source> sources_;
  std::vector<Source*> due_;
};

}  // namespace switchyard::cluster
