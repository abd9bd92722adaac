// What the thread that runs the mesh links may ask of the shards. That thread only, but for `wake`.
// No call waits for a shard.
#pragma once

#include "dataplane/admin/link_retained.h"
#include "dataplane/admin/link_tasks.h"
#include "dataplane/base/result.h"

#include "dataplane/runtime/fabric.h"

namespace switchyard {

class LinkControls {
 public:
  explicit LinkControls(Fabric& fabric) : fabric_(fabric), tunnels_(fabric.tunnels) {}

  // Until it is open, a tunnel's packets are protocol errors.
  void set_open(bool is_open) { tunnels_.is_open.store(is_open); }
  // Whether to pass on the tunnels of users who may read $SYS/mesh only by a wildcard.
  void admit_without_grants(bool admits) { tunnels_.has_links_without_grants.store(admits); }
  std::vector<TunnelPiece> take_pieces();
  void send(const TunnelId& tunnel, std::string packets, bool is_last);

  // A non-blocking connection to this broker, on which `connect` counts as sent.
  Result<Descriptor> connect_own(Bytes client_id, std::string connect);
  // These act on the session of that connection.
  void end_own_session(const std::string& client_id);
  void set_spool_gate(Bytes client_id, SpoolGate gate);
  void publish_marker(Bytes client_id, std::string payload);

  // While there are links, the shards note changes of routes and of retained values.
  void set_has_links(bool has_links);
  // Whether a survey may find something other than at the last call.
  bool take_route_changes();
  // The doorbell rings when no shard is left.
  std::shared_ptr<const FilterSurvey> begin_survey();

  std::size_t shards() const { return fabric_.shards(); }
  std::size_t owner_of(Bytes topic) const { return fabric_.owner_of(topic); }
  // Whether a query would find changes.
  bool has_retained_changes() const { return tunnels_.has_retained_changed.load(); }
  // The doorbell rings when no shard is left.
  void begin_query(const std::shared_ptr<RetainedQuery>& query);

  Limits limits() const { return fabric_.limits(); }

  // Arm it, look for work, and only then wait for its descriptor.
  Doorbell& doorbell() { return tunnels_.doorbell; }
  bool has_pieces() const { return tunnels_.pieces.has_mail(); }
  void wake() { tunnels_.doorbell.ring(); }

 private:
  Fabric& fabric_;
  Tunnels& tunnels_;
  std::uint64_t subscriptions_ = 0;
};

}  // namespace switchyard
