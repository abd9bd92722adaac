// A clean session stays on the node that its client has connected to. This claims its client id
// from the leader of the id's partition, and releases it again. One shard's thread only.
#pragma once

#include "dataplane/cluster/session_entries.h"
#include "dataplane/delivery/module.h"
#include "dataplane/protocols/mqtt/module.h"
#include "dataplane/replication/producers.h"

namespace switchyard::cluster {

class Claims {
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

 private:
  // The limit on connections bounds them.
  struct Pending {
    ConnectionId connection;
    std::shared_ptr<const access::User> user;
    entry::Claim claim;
    std::string names_and_will;
    Instant began;
    bool is_granted = false;
  };
  using Entry = std::map<std::string, Pending, std::less<>>::iterator;

  Entry find(Bytes client_id, std::uint32_t claim);
  Connection* connection_of(const Pending& pending) const;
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
};

}  // namespace switchyard::cluster
