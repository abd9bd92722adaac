// Takes the batches that shards send to a session partition, once each, and answers them when every
// in-sync replica has what they gave rise to. One shard's thread only.
//
// The number of each shard's last batch, and a receipt for each transaction's message, go into the
// frame that has the deliveries. So a new leader knows what is sent to it again.
#pragma once

#include <set>

#include "dataplane/ownership/holders.h"
#include "dataplane/ownership/session_importer.h"
#include "dataplane/routing/router.h"

namespace switchyard::cluster {

class PartitionInbox {
 public:
  PartitionInbox(Runtime& runtime, Router& router, RouteTable& routes, Sessions& sessions,
                 Groups& groups, Fanout& fanout, PeerRpc& peers, SessionImporter& importer,
                 PartitionLog& log, Holders& holders)
      : runtime_(runtime), router_(router), routes_(routes), sessions_(sessions), groups_(groups),
        fanout_(fanout), peers_(peers), importer_(importer), log_(log), holders_(holders) {}

  // False if the batch is out of its order, and must be sent again.
  bool take(const Caller& caller, const frame::Append& append, Bytes entries);
  // True while an answer waits for more than the high-water mark.
  bool answer();

  void restore(const durable::State& state);
  void write_snapshot();
  void clear();

 private:
  struct Waiter {
    log::Ticket ticket;
    Caller caller;
    std::uint64_t number;
    std::string refusals;
  };

  // One shard of one node.
  struct Source {
    explicit Source(Pool& pool) : waiters(pool) {}

    durable::record::Sequence sequence{};
    PublisherAddress publisher;  // Holding it delays its answers.
    Ring<Waiter> waiters;        // The producer's window bounds them.
  };

  // The transactions of one partition, whose leaders may send them again.
  struct Received {
    durable::Serial settled = 0;
    std::set<std::pair<durable::Serial, durable::Recipient>> receipts;
  };

  // What the messages of one entry share.
  struct Sender {
    AckToken token;
    std::uint32_t waiter;
  };

  void take_entries(const Source& source, Bytes entries, bool is_doubtful);
  void take_messages(const Source& source, const entry::Messages& messages, Bytes tail,
                     const std::optional<entry::Context>& context, bool is_doubtful);
  bool is_repeat(const entry::Context& context);
  void deliver_batch();
  void refuse(std::uint32_t waiter, frame::Refusal::Cause cause);

  Runtime& runtime_;
  Router& router_;
  RouteTable& routes_;
  Sessions& sessions_;
  Groups& groups_;
  Fanout& fanout_;
  PeerRpc& peers_;
  SessionImporter& importer_;
  PartitionLog& log_;
  Holders& holders_;
  std::map<std::uint16_t, Source> sources_;
  std::vector<Source*> waiting_;
  std::map<std::uint8_t, Received> received_;
  // Of the batch that is being taken.
  PublishBatch batch_{runtime_.pool};
  std::array<Sender, PublishBatch::kMostEntries> senders_;
  std::size_t sender_count_ = 0;
  std::string refusals_;
  std::vector<matcher::Value> own_routes_;
};

}  // namespace switchyard::cluster
