// Joins the consumers of named subscriptions to their owners, on any node. The owner's side keeps
// what each consumer holds, so that it can hand that back when a trunk ends. One shard's thread.
#pragma once

#include "dataplane/base/pooled.h"
#include "dataplane/node/switchboard.h"

namespace switchyard::node {

class Seats {
 public:
  Seats(Agent& agent, Shard& shard);

  // On the consumer's shard.
  void send(const record::Join& join);
  void send(const record::Leave& leave);
  void send(const record::Settle& settle);
  void receive(const frame::Standing& standing);
  void receive(const frame::Lease& lease, Bytes packet);
  void note_chart(const Chart& before);
  void note_disconnected(NodeId node);

  // On the owner's.
  void receive(const Caller& caller, const frame::Join& join);
  void receive(const Caller& caller, const frame::Leave& request);
  void receive(const Caller& caller, const frame::Settle& settle);
  void send(const record::ConsumerStatus& standing);
  void send(const record::Lease& lease, Bytes packet);
  void note_stopped(stream::SubscriptionId id);
  void note_gone(const Caller& caller);

 private:
  // The owner takes it for a seat whose index is its number, and the consumer takes that number
  // for its own. The subscriptions' bounds limit them.
  struct Proxy {
    Caller caller;
    frame::Seat seat;
    stream::SubscriptionId subscription;
    PooledTree<std::uint64_t, std::uint32_t> tickets;  // With their bytes.
    stream::ConsumerId consumer = 0;
    bool has_left = false;
  };
  using Entry = std::unordered_map<std::uint32_t, Proxy>::iterator;

  NodeId owner_of(stream::SubscriptionId id) const;
  Entry find(const Caller& caller, stream::SubscriptionId id, std::uint32_t number);
  void tell(const Caller& caller, const frame::Standing& standing, record::ConsumerStatus::Is is);
  void leave(Proxy& proxy);

  Agent& agent_;
  Shard& shard_;
  std::unordered_map<std::uint32_t, Proxy> proxies_;
  std::uint32_t last_number_;
};

}  // namespace switchyard::node
