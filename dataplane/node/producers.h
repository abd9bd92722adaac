// Brings this shard's messages to the leaders of their partitions, in numbered batches. It keeps
// them until every in-sync replica has them, and sends them again to a new leader. One shard's
// thread only.
#pragma once

#include "dataplane/node/switchboard.h"

namespace switchyard::node {

class Producers {
 public:
  // Past this much for one partition, its publishers are held.
  static constexpr std::size_t kWindowBytes = 4 * kMiB;
  // How long messages wait for a partition that takes none.
  static constexpr Duration kLongestWait = std::chrono::seconds(15);

  Producers(Agent& agent, Shard& shard);

  void append(const record::Append& append, Bytes key, Bytes packets);
  void receive(NodeId node, const frame::Appended& appended);
  void note_directory();
  // Of the chart, or of a trunk.
  void note_change(NodeId reconnected = cluster::kNoNode);
  void tick();
  void advance();
  bool is_idle(std::optional<stream::StreamId> stream = {}) const;

 private:
  struct Batch {
    std::uint32_t size = 0;
    std::uint32_t count = 0;
    std::uint32_t waiters = 0;
  };

  struct Producer {
    Producer(Pool& pool, Unit its_unit)
        : unit(its_unit), entries(pool), batches(pool), waiters(pool) {}

    Unit unit;
    Buffer entries;
    Ring<Batch> batches;
    Batch open;  // It lies behind them, and still grows.
    Ring<AckToken> waiters;
    std::uint64_t oldest = 1;  // The number of the first batch.
    // What the present attempt has sent, and to whom.
    std::uint32_t attempt = 0;
    std::uint32_t epoch = 0;
    NodeId leader = cluster::kNoNode;
    std::size_t sent = 0;
    std::size_t sent_bytes = 0;
    Instant rests_until;
    Instant waits_since;
    HeldPublishers held;
    bool is_listed = false;
  };

  Producer& producer_of(Unit unit);
  void list(Producer& producer);
  void start_over(Producer& producer);
  static void seal(Producer& producer);
  void send(Producer& producer);
  void settle_oldest(Producer& producer, mqtt::Fault fault);
  void settle_all(Producer& producer, mqtt::Fault fault, std::optional<DropCause> cause);
  void give_up(Producer& producer);

  Agent& agent_;
  Shard& shard_;
  const std::uint64_t id_;
  std::map<Unit, Producer> producers_;
  Producer* last_ = nullptr;
  std::vector<Producer*> listed_;
};

}  // namespace switchyard::node
