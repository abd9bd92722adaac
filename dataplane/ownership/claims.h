// A clean session stays on the node that its client has connected to. This claims its client id
// from the leader of the id's partition, and releases it again. One shard's thread only.
#pragma once

#include "dataplane/cluster/session_entries.h"
#include "dataplane/delivery/module.h"
#include "dataplane/protocols/mqtt/module.h"
#include "dataplane/replication/producers.h"

namespace switchyard::cluster {

class Claims final : public PeerObserver {
 public:
  Claims(Runtime& runtime, Connections& connections, Sessions& sessions, Ingress& ingress,
         Admission& admission, PeerRpc& peers, Producers& producers)
      : runtime_(runtime), connections_(connections), sessions_(sessions), ingress_(ingress),
        admission_(admission), peers_(peers), producers_(producers) {}

  // The claim's number, or 0 if it needs none. Nothing while the connection waits.
  std::optional<std::uint32_t> claim(Connection& connection,
                                     const SessionOwnership::Request& request);
  void release(const Session& session);

  void receive(const Caller& caller, const frame::Evict& evict, Bytes client_id);
  void retry();
  void note_metadata(const ClusterMetadata& before) override;
  // Tells new leaders of the claims that their partitions do not store.
  std::size_t advance() { return (to_reclaim_ | reclaiming_) == 0 ? 0 : reclaim_some(); }

 private:
  // The limit on connections bounds them.
  struct Pending {
    ConnectionId connection;
    std::shared_ptr<const access::User> user;
    entry::Claim claim;
    std::string names_and_will;
    Instant began;
    std::uint32_t epoch = 0;  // Of its partition, when it was sent.
    bool is_granted = false;
  };
  using Entry = std::map<std::string, Pending, std::less<>>::iterator;

  Entry find(Bytes client_id, std::uint32_t claim);
  Connection* connection_of(const Pending& pending) const;
  std::uint32_t epoch_of(std::uint32_t partition) const;
  durable::record::Holder holder_for(Bytes client_id, const access::AclContext& acl,
                                     std::uint32_t claim) const;
  template <typename Promise, typename... Tails>
  void promise(std::uint32_t partition, const Promise& entry, Tails... tails);
  std::size_t reclaim_some();
  void send(Entry entry);
  void take_answer(Entry entry, mqtt::Fault fault);
  void admit(Entry entry, Connection& connection);
  void give_up(Entry entry);
  void release(Bytes client_id, std::uint32_t claim, entry::Release::Will will);

  Runtime& runtime_;
  Connections& connections_;
  Sessions& sessions_;
  Ingress& ingress_;
  Admission& admission_;
  PeerRpc& peers_;
  Producers& producers_;
  std::map<std::string, Pending, std::less<>> pending_;  // By client id.
  std::multimap<Instant, std::pair<std::string, std::uint32_t>> retries_;
  std::uint32_t last_claim_ = 0;
  Timer timer_;
  PartitionSet to_reclaim_ = 0;
  PartitionSet reclaiming_ = 0;  // In the walk that has come to `next_session_`.
  std::uint32_t next_session_ = 0;
  std::array<std::uint32_t, kSessionPartitions> reclaimed_for_{};  // Epochs.
};

}  // namespace switchyard::cluster
