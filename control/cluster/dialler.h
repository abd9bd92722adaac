// Opens connections to other nodes: trunks for the shards, and calls for the control plane. Any
// thread but a shard's.
#pragma once

#include "control/cluster/observer.h"
#include "dataplane/api/node_controls.h"

namespace switchyard::cluster {

// What both ends of a connection between nodes go by.
struct Credentials {
  std::string cluster;
  NodeId self = kNoNode;
  std::uint64_t incarnation = 0;
  NodeContexts contexts;
  int stop = -1;  // It becomes readable when the node stops.
};

inline constexpr std::size_t kLargestGreeting = 4 * kKiB;
// In place of a greeting, from a node that has yet to join. It is sent back.
inline constexpr Bytes kProbe = "{}";
inline constexpr std::size_t kLargestCall = 256 * kMiB;
inline constexpr Duration kTimeToGreet = std::chrono::seconds(2);

class Dialler {
 public:
  Dialler(const Credentials& credentials, const Observer& observer, Warn warn)
      : credentials_(credentials), observer_(observer), warn_(std::move(warn)) {}

  void start(NodeControls controls) { controls_.emplace(controls); }
  // Throws a Refusal if a live node turns down this one's proof, and none takes it.
  void check_proof(const std::string& own_address) const;

  // One thread, for these two.
  void add(const node::DialWish& wish);
  void stop();

  // It throws a Refusal: the other node's own, or one that says why there is no answer.
  Json call(NodeId node, const Json& request, Duration patience) const;
  // All at once. A node's answer is its Refusal if there is no other.
  using Answers = std::map<NodeId, std::variant<Json, Refusal>>;
  Answers call_each(NodeSet nodes, const Json& request, Duration patience) const;

 private:
  // A node that does not answer must not keep the others waiting.
  struct Queue {
    std::mutex mutex;
    std::vector<node::DialWish> wishes;
    std::string last_failure;
    Worker worker;
  };

  // With the far end's incarnation.
  std::pair<NodeLine, std::uint64_t> open(NodeId node, std::optional<std::uint16_t> shard) const;
  Duration dial(Queue& queue);

  const Credentials& credentials_;
  const Observer& observer_;
  const Warn warn_;
  std::optional<NodeControls> controls_;
  std::map<NodeId, Queue> queues_;
};

}  // namespace switchyard::cluster
