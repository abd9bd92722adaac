// Sends messages to the nodes whose clean sessions want them. Those at QoS 1 or 2 are kept until
// the node has dealt with them, and sent again on a new peer connection. One shard's thread only.
#pragma once

#include "dataplane/delivery/authorizer.h"
#include "dataplane/forwarding/forward_receiver.h"
#include "dataplane/forwarding/remote_interests.h"

#include "dataplane/forwarding/interest_announcer.h"

#include "dataplane/forwarding/session_forwarder.h"

namespace switchyard::cluster {

class Forwarder final : public Forwarding, public PeerObserver {
 public:
  // Past this much that a node has not dealt with, its publishers are held.
  static constexpr std::size_t kWindowBytes = 4 * kMiB;
  // How long messages wait for a node that is alive and cannot be reached.
  static constexpr Duration kLongestWait = std::chrono::seconds(15);

  Forwarder(Runtime& runtime, Authors& authors, Retained& retained, Authorizer& authorizer,
            Groups& groups, Views& views, PeerRpc& peers, Announcers& announcers,
            RemoteInterests& interests, SessionForwarder& sessions, ForwardReceiver& receiver)
      : runtime_(runtime), authors_(authors), retained_(retained), authorizer_(authorizer),
        groups_(groups), views_(views), peers_(peers), announcers_(announcers),
        interests_(interests), sessions_(sessions), receiver_(receiver) {
    while (destinations_.size() <= kLastNode) destinations_.emplace_back(runtime.pool);
  }

  bool is_first() const override {
    return (peers_.others() | NodeSet::of(peers_.self)).first() == peers_.self;
  }
  void summarise_filters(FilterSummary& summary) const override { interests_.summarise(summary); }
  void forward(const Run& run, Routes routes, const Publisher& publisher,
               const AckToken& token) override;
  void forward_retained(const Run& run, Stamp stamp, Routes routes, const Publisher& publisher,
                        const AckToken& token) override;
  void forward_to_group(NodeId node, const Route& group, const Run& run, const AckToken& token,
                        NodeSet tried) override;
  bool forward_to_sessions(const Run& run, Routes routes, const AckToken& token) override {
    return sessions_.forward(run, routes, token);
  }
  void forward_to_partition(std::uint8_t partition, std::uint64_t group, const Run& run,
                            const AckToken& token, Tried tried) override {
    sessions_.send(partition, group, run, token, tried);
  }
  Announcer& announcer(std::uint8_t partition) override { return announcers_.of(partition); }
  // A retained value that the node may lack. Its subscribers do not get it.
  void send_value(NodeId node, const Run& run, Stamp stamp);
  bool has_room(NodeId node) const { return destinations_[node].bytes < kWindowBytes / 2; }

  void receive(NodeId node, const frame::ForwardAck& ack);
  void note_connected(NodeId node) override;
  void tick() override;
  bool is_idle() const;

 private:
  struct Entry {
    AckToken token;  // It is owed a result if it awaits any.
    std::uint32_t size;
    std::uint8_t count;
    bool is_kept;
    bool is_owed;  // To subscribers, at QoS 1 or 2.
  };

  struct Destination {
    explicit Destination(Pool& pool) : entries(pool), kept(pool) {}

    Ring<Entry> entries;
    Buffer kept;
    std::uint64_t first = 1;  // The number of the oldest entry.
    std::size_t bytes = 0;
    HeldPublishers held;
    std::optional<std::uint64_t>
        missed_by;  // The incarnation that has been denied what it was owed.
  };

  struct Audience {
    NodeSet all;

    bool has_retaining_view = false;
  };

  Audience audience_of(Routes routes) const;
  frame::Forward stamped(Stamp stamp) const;
  void send_to(NodeId node, frame::Forward header, const Run& run, const Publisher& publisher,
               const AckToken& token, bool wants_result, bool has_subscribers);
  void send(NodeId node, frame::Forward header, Bytes name, const Run& run, const AckToken& token,
            bool has_subscribers);
  void fail(NodeId node, const Entry& entry);
  void give_up(NodeId node);

  Runtime& runtime_;
  Authors& authors_;
  Retained& retained_;
  Authorizer& authorizer_;
  Groups& groups_;
  Views& views_;
  PeerRpc& peers_;
  Announcers& announcers_;
  RemoteInterests& interests_;
  SessionForwarder& sessions_;
  ForwardReceiver& receiver_;
  std::deque<Destination> destinations_;  // By node.
};

}  // namespace switchyard::cluster
