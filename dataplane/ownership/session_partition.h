// One session partition on one of its replicas. While this shard leads it, its persistent sessions
// are here, and it is the authority for its client ids. One shard's thread only.
#pragma once

#include "dataplane/forwarding/interest_announcer.h"
#include "dataplane/ownership/handovers.h"
#include "dataplane/ownership/partition_inbox.h"
#include "dataplane/ownership/partition_loader.h"
#include "dataplane/ownership/partition_snapshots.h"
#include "dataplane/persistence/module.h"

namespace switchyard::cluster {

class SessionPartition final : public LogOwner {
 public:
  // What the partitions of a shard share.
  struct Services {
    Runtime& runtime;
    Commits& commits;
    Recovery& recovery;
    Router& router;
    BacklogModule& backlog;
    DeliveryModule& delivery;
    PeerRpc& peers;
    Replicas& replicas;
    Announcers& announcers;
    RelayHost& relay_host;
    Handovers& handovers;
    SessionImporter& importer;
  };

  SessionPartition(const Services& services, std::uint8_t number);

  // Whether a client may be given its session now.
  bool admits_clients() const;
  SessionStore& store() { return log_.store; }
  Holders& holders() { return holders_; }
  // Call when a node may have lost its lease.
  void note_leases();

  void begin_leading(std::uint32_t epoch) override;
  void end_leading() override;
  bool advance() override;
  const char* receive(const Caller& caller, const frame::Append& append, Bytes entries) override;

 private:
  enum class Stage : std::uint8_t {
    idle,
    loading,
    routing,  // Its routes are reaching the trie.
    serving,
    resting,  // Its clients are being brought to rest, for a successor.
    leaving,  // Its sessions are gone from here, and its last records are on their way.
  };

  bool is_open() const { return stage_ == Stage::serving || stage_ == Stage::resting; }
  bool has_successor() const;
  void load();
  void advance_loading();
  void serve();
  void rest();
  void unload();

  const Services& with_;
  DeliveryModule& delivery_ = with_.delivery;
  PartitionLog log_;
  InterestAnnouncer& announcer_;
  Holders holders_;
  PartitionInbox inbox_;
  Stage stage_ = Stage::idle;
  std::uint32_t epoch_ = 0;  // In which it began to lead.
  std::optional<PartitionLoader> loader_;
  std::optional<PartitionSnapshots> snapshots_;
  Outbox::Ticket route_ticket_ = 0;
  std::optional<Instant> deadline_;  // Of its rest, or for trying a damaged log again.
};

}  // namespace switchyard::cluster
