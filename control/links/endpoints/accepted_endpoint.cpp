#include "control/links/endpoints/accepted_endpoint.h"

#include <fmt/core.h>

#include "control/links/endpoints/site.h"
#include "dataplane/base/hash.h"

namespace switchyard::links {

AcceptedPeer AcceptedPeer::of(const TunnelPiece& piece, const Hello& hello) {
  AcceptedPeer peer{
      .link_name = hello.name, .client_id = piece.from.client_id, .spool_size = hello.spool_size};
  if (piece.user != nullptr) {
    peer.auth = piece.user->is_stored ? AuthMethod::stored_user : AuthMethod::certificate;
    peer.username = piece.user->name;
  }
  return peer;
}

std::string AcceptedPeer::encode() const {
  mqtt::Writer writer;
  writer.counted(link_name).u8(auth).counted(username).counted(client_id);
  put_u64(writer, spool_size);
  put_u64(writer, last_seen.time_since_epoch().count());
  return writer.u8(needs_no_grant).bytes();
}

std::optional<AcceptedPeer> AcceptedPeer::decode(Bytes bytes) {
  mqtt::Reader reader(bytes);
  AcceptedPeer peer{std::string(reader.counted()),
                    static_cast<AuthMethod>(reader.u8()),
                    std::string(reader.counted()),
                    std::string(reader.counted()),
                    take_u64(reader),
                    WallTime(WallTime::duration(take_u64(reader)))};
  if (!reader.ok()) return std::nullopt;
  peer.needs_no_grant = reader.empty() || reader.u8() != 0;
  return peer;
}

std::shared_ptr<const access::AclContext> AcceptedPeer::acl_under(
    const access::AclSnapshot& acl_snapshot) const {
  std::shared_ptr<const access::User> user;
  if (auth != AuthMethod::none) user = acl_snapshot.users.find(username);
  if (user == nullptr && auth == AuthMethod::stored_user) return nullptr;
  if (user == nullptr && auth == AuthMethod::certificate)
    user = std::make_shared<access::User>(access::User{.name = username, .is_stored = false});
  return std::make_shared<const access::AclContext>(acl_snapshot.profile_of(user.get()), user,
                                                    client_id);
}

// The top bit keeps this id apart from those of the links that are defined here.
EndpointId AcceptedPeer::endpoint_id_for(EndpointId link) const {
  return hash_of(username, link) | EndpointId{1} << 63;
}

AcceptedEndpoint::AcceptedEndpoint(Site& site, EndpointId id, AcceptedPeer peer)
    : MeshEndpoint(site, id, fmt::format("{}@{:08x}", peer.link_name, id & UINT32_MAX), 0),
      made_(site.now), peer_(std::move(peer)) {
  follow_rules(*site.context.options.acl_snapshot());
}

void AcceptedEndpoint::follow_rules(const access::AclSnapshot& acl_snapshot) {
  const std::shared_ptr<const access::AclContext> old =
      std::exchange(acl_, peer_.acl_under(acl_snapshot));
  if (acl_ == nullptr) {
    removal_reason_ = "its user has been deleted";
    return site_.routing.set_acl(id(), {AllowDenyList(), AllowDenyList()});
  }
  site_.routing.set_acl(id(), {.acl = acl_});
  // A user that is known only by its certificate is made anew each time.
  const auto stored_user = [](const access::AclContext& acl) {
    return acl.user() != nullptr && acl.user()->is_stored ? acl.user() : nullptr;
  };
  if (old == nullptr || &old->profile() != &acl_->profile() ||
      stored_user(*old) != stored_user(*acl_))
    retained_.note_rules_changed();
  if (!peer_.needs_no_grant && !access::may_link(*acl_)) disconnect(kNeedsLinkingGrant);
  spool_size_ = std::min<std::uint64_t>(peer_.spool_size, site_.limits.max_backlog_bytes);
}

void AcceptedEndpoint::attach(const TunnelId& tunnel, AcceptedPeer peer, const Hello& hello) {
  disconnect({});
  if (peer.client_id != peer_.client_id) acl_.reset();
  peer_ = std::move(peer);
  removal_reason_ = nullptr;
  follow_rules(*site_.context.options.acl_snapshot());
  tunnel_ = tunnel;
  save_last_seen();
  append_frame(output_, FrameType::hello, Hello{.site = site_.routing.self()}.encode());
  begin(hello);
}

void AcceptedEndpoint::save_last_seen() {
  peer_.last_seen = site_.wall;
  site_.store.put(id(), MetaKind::peer, {}, peer_.encode());
}

void AcceptedEndpoint::on_tunnel_bytes(Bytes bytes) {
  try {
    if (bytes.empty()) throw LinkFailure("the connection has ended");
    on_bytes(bytes.substr(1));
  } catch (const LinkFailure& failure) {
    disconnect(failure.what());
  }
}

void AcceptedEndpoint::on_greeting(const SiteFrame& /*frame*/) {
  removal_reason_ = "its site has deleted it";
}

void AcceptedEndpoint::poll() {
  const WallTime::duration unrecorded = site_.wall - peer_.last_seen;
  if (!tunnel_) {
    // This broker may have been the one that was down, so the far site gets an hour to dial.
    if (unrecorded > kLongestAbsence && site_.now - made_ > std::chrono::hours(1) &&
        spool().messages == 0)
      removal_reason_ = "it has been away for a week, and nothing waits for it";
    return;
  }
  if (unrecorded > std::chrono::hours(1)) save_last_seen();
  try {
    send_control_frames();
  } catch (const LinkFailure& failure) {
    disconnect(failure.what());
  }
}

void AcceptedEndpoint::flush() {
  if (!tunnel_ || output_.empty()) return;
  site_.context.nodes.send(*tunnel_, tunnel_packets(output_, SIZE_MAX, false), false);
  output_.clear();
}

void AcceptedEndpoint::disconnect(const std::string& reason) {
  if (!tunnel_) return;
  site_.context.nodes.send(*tunnel_, {}, true);
  tunnel_.reset();
  end(reason);
}

std::unique_ptr<LinkConnection> AcceptedEndpoint::close(bool /*is_deleted*/) {
  disconnect({});
  return nullptr;
}

LinkReport AcceptedEndpoint::report() const {
  LinkReport report = LinkEndpoint::report();
  report.is_accepted = true;
  if (peer_.auth != AcceptedPeer::AuthMethod::none) report.username = peer_.username;
  return report;
}

}  // namespace switchyard::links
