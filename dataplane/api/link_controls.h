// What the thread that runs the mesh links may ask of the shards. That thread only, but for `wake`.
// No call waits for a shard.
#pragma once

#include "dataplane/base/result.h"
#include "dataplane/shard/link_errands.h"

namespace switchyard {

class LinkControls {
 public:
  explicit LinkControls(Fabric& fabric) : fabric_(fabric), tunnels_(fabric.tunnels) {}

  // Until it is open, a tunnel's packets are protocol errors.
  void set_open(bool is_open) { tunnels_.is_open.store(is_open); }
  std::vector<TunnelPiece> take_pieces();
  void send(const TunnelId& tunnel, std::string packets, bool is_last);

  // A non-blocking connection to this broker, on which `connect` counts as sent.
  Result<Descriptor> connect_own(Bytes client_id, std::string connect);

  void watch_routes(bool is_watching) { tunnels_.watches_routes.store(is_watching); }
  // Whether a survey may find something other than at the last call.
  bool take_route_changes();
  // The doorbell rings when no shard is left.
  std::shared_ptr<const FilterSurvey> begin_survey();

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
