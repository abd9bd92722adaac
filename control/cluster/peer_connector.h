// Opens connections to other nodes: peer connections for the shards, and calls for the control
// plane. Any thread but a shard's.
#pragma once

#include "control/cluster/etcd_watcher.h"
#include "dataplane/api/node_admin.h"

namespace switchyard::cluster {

// What both ends of a connection between nodes go by.
struct Credentials {
  std::string cluster;
  NodeId self = kNoNode;
  std::uint64_t incarnation = 0;
  NodeContexts contexts;
  int stop = -1;  // It becomes readable when the node stops.
};

inline constexpr std::size_t kLargestHello = 4 * kKiB;
// In place of a hello, from a node that has yet to join. It is sent back.
inline constexpr Bytes kProbe = "{}";
inline constexpr std::size_t kLargestCall = 256 * kMiB;
inline constexpr Duration kTimeForHello = std::chrono::seconds(2);

class PeerConnector {
 public:
  PeerConnector(const Credentials& credentials, const EtcdWatcher& watcher, Warn warn)
      : credentials_(credentials), watcher_(watcher), warn_(std::move(warn)) {}

  void start(NodeAdmin admin) { admin_.emplace(admin); }
  // Throws a Refusal if a live node refuses this one's credentials, and none accepts them.
  void check_credentials(const std::string& own_address) const;

  // One thread, for these two.
  void add(const DialRequest& request);
  void stop() { queues_.clear(); }

  // It throws a Refusal: the other node's own, or one that says why there is no answer.
  Json call(NodeId node, const Json& request, Duration patience) const;
  // All at once. A node's answer is its Refusal if there is no other.
  using Answers = std::map<NodeId, std::variant<Json, Refusal>>;
  Answers call_each(NodeSet nodes, const Json& request, Duration patience) const;

 private:
  // A node that does not answer must not keep the others waiting.
  struct Queue {
    Mailbox<DialRequest> requests;  // One for each shard, at most.
    std::string last_failure;
    Worker worker;
  };

  // With the far end's incarnation.
  std::pair<PeerSocket, std::uint64_t> open(NodeId node, std::optional<std::uint16_t> shard) const;
  Result<PeerSocket> dial(const std::string& address, int stop) const;
  Duration serve(Queue& queue);

  const Credentials& credentials_;
  const EtcdWatcher& watcher_;
  const Warn warn_;
  std::optional<NodeAdmin> admin_;
  std::map<NodeId, Queue> queues_;
};

}  // namespace switchyard::cluster
