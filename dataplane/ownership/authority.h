// Brings each CONNECT to the authority for its client id, which is the leader of the id's session
// partition. One shard's thread only.
//
// A persistent session runs on that leader, and its connection is relayed there. A clean one runs
// where its client has connected, once the leader has stored its claim.
#pragma once

#include "dataplane/ownership/claims.h"
#include "dataplane/ownership/session_partition.h"

namespace switchyard::cluster {

class Authority final : public SessionOwnership, public PeerObserver {
 public:
  Authority(const SessionPartition::Services& services, Connections& connections,
            Admission& admission, Relays& relays, Claims& claims);

  bool is_draining() const override { return peers_.is_draining(); }
  std::optional<Grant> claim(Connection& connection, const Request& request) override;
  SessionStore& store_of(Bytes client_id) override {
    return partitions_.at(peers_.metadata().partition_of(client_id)).store();
  }
  void release(const Session& session) override { claims_.release(session); }

  bool admits_clients(std::uint64_t partition) const;
  void begin_turn();

  void note_metadata(const ClusterMetadata& before) override;
  void tick() override;

 private:
  std::optional<Grant> claim_stored(Connection& connection, const Request& request);
  bool is_fenced() const;

  const SessionPartition::Services services_;
  Runtime& runtime_ = services_.runtime;
  PeerRpc& peers_ = services_.peers;
  Connections& connections_;
  Admission& admission_;
  Relays& relays_;
  Claims& claims_;
  std::map<std::uint64_t, SessionPartition> partitions_;  // Those of this shard.
  Instant cut_off_since_;
};

}  // namespace switchyard::cluster
