// Takes what the subscriptions that this shard owns ask of a log to that log's leader, and sees
// that each is answered. One shard's thread only.
#pragma once

#include "dataplane/node/switchboard.h"

namespace switchyard::node {

class Fetches {
 public:
  Fetches(Agent& agent, Shard& shard) : agent_(agent), shard_(shard) {}

  // On the owner's shard.
  void send(const record::Fetch& asked);
  // Returns what is wrong with the answer, or null.
  const char* receive(NodeId node, const frame::Fetched& fetched, Bytes tail);
  void note_stopped(stream::SubscriptionId id);
  // Gives up on those whose leader has changed, is out of reach, or takes too long.
  void review();

  // On the log's shard.
  void receive(const Caller& caller, const frame::Fetch& fetch);
  void send(const record::Fetched& fetched, Bytes tail);

 private:
  struct Asked {
    record::Fetch fetch;
    NodeId leader;
    Instant deadline;
  };

  Agent& agent_;
  Shard& shard_;
  std::map<std::uint64_t, Asked> asked_;  // A few for each partition of each subscription.
  std::uint64_t last_token_ = 0;
  std::vector<log::Frame> frames_;
};

}  // namespace switchyard::node
