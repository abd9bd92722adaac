// The accepting end of a mesh link, which another site defined and dialled. The profile of its user
// decides what may cross. The links' thread only.
#pragma once

#include "control/links/endpoints/mesh_endpoint.h"
#include "dataplane/access/acl_snapshot.h"
#include "dataplane/api/link_gateway.h"

namespace switchyard::links {

// The site that dialled in. It is stored, so that its spool keeps filling after a restart.
struct AcceptedPeer {
  enum class AuthMethod : std::uint8_t { none, stored_user, certificate };

  std::string link_name;
  AuthMethod auth = AuthMethod::none;
  std::string username;
  std::string client_id;
  std::uint64_t spool_size = 0;
  WallTime last_seen;
  // It first linked under format 1, when a wildcard that matched $SYS/mesh was enough.
  bool needs_no_grant = false;

  static AcceptedPeer of(const TunnelPiece& piece, const Hello& hello);
  std::string encode() const;
  static std::optional<AcceptedPeer> decode(Bytes bytes);
  // Null when its user has been deleted.
  std::shared_ptr<const access::AclContext> acl_under(
      const access::AclSnapshot& acl_snapshot) const;
  // The id depends on the user, so that no user can reach another's spool.
  EndpointId endpoint_id_for(EndpointId link) const;
};

class AcceptedEndpoint final : public MeshEndpoint {
 public:
  static constexpr std::size_t kMost = 256;
  static constexpr std::chrono::days kLongestAbsence{7};

  AcceptedEndpoint(Site& site, EndpointId id, AcceptedPeer peer);

  // Replaces the current connection, if there is one.
  void attach(const TunnelId& tunnel, AcceptedPeer peer, const Hello& hello);
  bool needs_no_grant() const { return peer_.needs_no_grant; }
  bool has_tunnel(const TunnelId& tunnel) const { return tunnel_ == tunnel; }
  bool is_relayed_by(std::uint8_t node) const { return tunnel_ && tunnel_->node == node; }
  // Empty bytes mean that the connection has closed.
  void on_tunnel_bytes(Bytes bytes);
  void follow_rules(const access::AclSnapshot& acl_snapshot);
  // Why the link must be removed, or null.
  const char* removal_reason() const { return removal_reason_; }

  LinkReport report() const override;
  void poll() override;
  void flush() override;
  std::unique_ptr<LinkConnection> close(bool is_deleted) override;

 private:
  void on_greeting(const SiteFrame& frame) override;
  void disconnect(const std::string& reason);
  void save_last_seen();

  const Instant made_;
  AcceptedPeer peer_;
  std::shared_ptr<const access::AclContext> acl_;
  std::optional<TunnelId> tunnel_;
  const char* removal_reason_ = nullptr;
};

}  // namespace switchyard::links
