// Which node has the clean session of each client id of one partition, and that session's will. The
// partition's leader publishes each will once. One shard's thread only.
//
// Only a holder with a will is stored. The others cost no commit: a new leader hears of them from
// their nodes, and waits for that before it gives any id away.
#pragma once

#include "dataplane/base/pooled.h"
#include "dataplane/cluster/session_entries.h"
#include "dataplane/delivery/module.h"
#include "dataplane/ownership/partition_log.h"
#include "dataplane/ownership/relay_host.h"

namespace switchyard::cluster {

class Holders {
 public:
  using Refusal = std::optional<frame::Refusal::Cause>;

  Holders(Runtime& runtime, Sessions& sessions, SessionRecovery& session_recovery,
          TransactionalOutbox& transactions, PeerRpc& peers, RelayHost& relay_host,
          PartitionLog& log)
      : runtime_(runtime), sessions_(sessions), session_recovery_(session_recovery),
        transactions_(transactions), peers_(peers), relay_host_(relay_host), log_(log),
        holders_(runtime.pool, runtime.fabric.settings.seed) {}

  // Makes way for a client that has connected to `node`. A holder is asked to give up the id, and
  // until it has, or is dead, the client must try again.
  Refusal make_way(Bytes client_id, std::optional<Bytes> username, NodeId node);
  Refusal take(const entry::Claim& claim, Bytes tail);
  void take(const entry::Release& release, Bytes client_id);

  void take(const entry::Reclaim& reclaim, Bytes tail);
  void take(const entry::Reclaimed& reclaimed);

  void begin_leading(std::uint32_t epoch);
  void restore(const durable::State& state);
  void write_snapshot();
  // Forgets those that `restore` would bring back.
  void unload();
  void clear() { holders_.clear(); }
  // Call when a node may have lost its lease.
  void review();
  // Publishes the wills whose grace is over.
  void advance();

 private:
  struct Holder {
    explicit Holder(Pool& pool) : names_and_will(pool) {}
    Bytes username() const {
      return names_and_will.bytes().substr(head.client_id_size, head.username_size);
    }
    bool is_stored() const { return !will().empty(); }
    Bytes will() const {
      return names_and_will.bytes().substr(std::size_t{head.client_id_size} + head.username_size);
    }

    durable::record::Holder head{};
    Buffer names_and_will;
    Instant will_due;  // Once its connection has gone.
  };
  using Entry = PooledTextMap<Holder>::iterator;

  bool knows_all() const;
  Holder& add(const durable::record::Holder& head, Bytes tail);
  access::AclContext acl_of(Entry entry, bool& is_orphan) const;
  void begin_grace(Entry entry);
  void publish_will(Entry entry);
  void erase(Entry entry);

  Runtime& runtime_;
  Sessions& sessions_;
  SessionRecovery& session_recovery_;
  TransactionalOutbox& transactions_;
  PeerRpc& peers_;
  RelayHost& relay_host_;
  PartitionLog& log_;
  PooledTextMap<Holder> holders_;  // The nodes' limits on connections bound them.
  std::deque<std::pair<Instant, std::string>> wills_due_;
  std::uint32_t epoch_ = 0;  // In which this shard began to lead.
  NodeSet unheard_;
  Instant patient_until_;
};

}  // namespace switchyard::cluster
