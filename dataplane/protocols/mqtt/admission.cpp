#include "dataplane/protocols/mqtt/admission.h"

#include <fmt/core.h>

#include <algorithm>

#include "dataplane/base/hash.h"
#include "dataplane/connections/connections.h"
#include "dataplane/connections/sender.h"
#include "dataplane/delivery/authorizer.h"
#include "dataplane/delivery/cutoffs.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/mqtt/encode.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/protocols/mqtt/logins.h"
#include "dataplane/routing/publish_policy.h"

#include "dataplane/mqtt/client_packets.h"

namespace switchyard {
namespace {

using mqtt::PropertyId;

std::uint32_t number_or(Bytes properties, PropertyId id, std::uint32_t otherwise) {
  const mqtt::Property property = mqtt::find_property(properties, id);
  return property.encoded.empty() ? otherwise : property.number;
}

std::uint32_t asked_expiry(const mqtt::Connect& connect) {
  const bool ends = connect.version == mqtt::Version::v5 || connect.clean_start;
  return number_or(connect.properties, PropertyId::session_expiry,
                   ends ? 0 : mqtt::kSessionNeverExpires);
}

// A login that is taken anew brings the hash that the password fitted.
std::string without_password(mqtt::Connect connect) {
  if (connect.password) connect.password = Bytes();
  return mqtt::encode_connect(connect);
}

// The will is kept as the PUBLISH that it will become. Empty if there is none.
std::string will_of(const mqtt::Connect& connect) {
  if (!connect.will) return {};
  mqtt::Publish fields = *connect.will;
  mqtt::omit_property(fields, mqtt::find_property(fields.properties, PropertyId::will_delay));
  return mqtt::encode_publish(fields, mqtt::Version::v5);
}

}  // namespace

Admission::Admission(Runtime& runtime, Commits& commits, SessionStore& own_store,
                     PublishPolicy& policy, Connections& connections, Sender& sender,
                     SessionOwnership* const& ownership, Recent& recent, SessionLog& session_log,
                     Authorizer& authorizer, Sessions& sessions, Cutoffs& cutoffs, Logins& logins)
    : runtime_(runtime), commits_(commits), own_store_(own_store), policy_(policy),
      connections_(connections), sender_(sender), ownership_(ownership), recent_(recent),
      session_log_(session_log), authorizer_(authorizer), sessions_(sessions), cutoffs_(cutoffs),
      logins_(logins), random_(hash_of(bytes_of(runtime.index), runtime.fabric.settings.seed)),
      next_home_(runtime.index) {}

void Admission::connect(Connection& connection, const mqtt::Frame& frame, Bytes received,
                        std::optional<Bytes> proven_hash) {
  mqtt::Connect connect;
  const mqtt::Fault fault = mqtt::decode_connect(frame, runtime_.limits.max_topic_levels, connect);
  connection.version = connect.version;
  connection.sent_connect = true;
  if (fault) return connections_.close(connection, cause_of(fault), fault.detail);
  connection.max_packet_size = std::min(
      mqtt::kMaxPacketSize,
      number_or(connect.properties, PropertyId::maximum_packet_size, mqtt::kMaxPacketSize));
  if (refuse(connection, connect)) return;
  if (const ShardIndex home = home_of(connection, connect.client_id); home != runtime_.index) {
    return connections_.hand_over(connection, home, received);
  }

  connection.arrival.is_home = true;
  const Logins::Identity identity = logins_.identify(connection, connect, received, proven_hash);
  if (!identity.is_known) return;

  if (!std::exchange(connection.was_counted, true) && !connection.arrival.is_relayed)
    runtime_.stats[Stat::other_packets_received].add();
  if (!connect.client_id.empty()) return admit(connection, connect, identity.user, received);
  // From here on it is as if the client had sent the id, which must not change if it has to wait.
  const std::string client_id = assign_client_id();
  connect.client_id = client_id;
  connection.arrival.has_assigned_id = true;
  admit(connection, connect, identity.user,
        ownership_ ? mqtt::encode_connect(connect).append(received.substr(frame.packet.size()))
                   : std::string());
}

void Admission::admit(Connection& connection, const mqtt::Connect& connect,
                      const std::shared_ptr<const access::User>& user, Bytes received) {
  const Bytes client_id = connect.client_id;
  access::AclContext acl(authorizer_.acl_snapshot().profile_of(user.get()), user, client_id);
  if (const char* const objection = objection_to(connection, connect, acl, client_id)) {
    const auto username = user ? std::optional<Bytes>(user->name) : std::nullopt;
    return deny(connection, client_id, username, CloseCause::not_authorized, objection);
  }
  if (connect.will && is_rejected(connection, *connect.will, client_id)) return;
  const std::uint32_t expiry = asked_expiry(connect);
  const std::string will = will_of(connect);
  const std::optional<SessionOwnership::Grant> grant =
      ownership_ ? ownership_->claim(connection, {connect, acl, will, expiry != 0, received})
                 : SessionOwnership::Grant{expiry != 0 ? &own_store_ : nullptr};
  if (!grant) return;
  const bool resumes = connection.arrival.resumes;
  apply_terms(connection, connect);
  const std::string properties = connack_properties(
      connection, connect, connection.arrival.has_assigned_id ? client_id : Bytes());
  const auto connack = [&](bool present) {
    return mqtt::encode_connack(connection.version, mqtt::Reason::success, present, properties);
  };
  // MQTT-3.1.2-24
  if (connack(false).size() > connection.max_packet_size) {
    return connections_.close(connection, CloseCause::packet_too_large,
                              "the client's Maximum Packet Size is too small for a CONNACK");
  }

  // While the disk is out, what persistent clients do waits in memory, but only so much.
  if (expiry != 0 && !commits_.is_well() && commits_.storage.is_congested())
    return connections_.close(connection, CloseCause::storage_unavailable, kDiskFault.detail);
  const auto [session, present, ended_a_kept_one] =
      sessions_.claim(client_id, connect.clean_start && !resumes, std::move(acl));
  if (session == nullptr) {
    return connections_.close(connection, CloseCause::too_many_sessions,
                              "the broker has no room for another session");
  }
  session->expiry_seconds = sessions_.granted_expiry(expiry);
  SessionStore* const store = grant->store;
  if (store != nullptr && !session->persistent)
    session_log_.keep(*session, *store, store->log.take_serial());
  session->claim = grant->claim;
  if (partition_of(*session) != kNoPartition)
    session->persistent->connect = without_password(connect);
  note_routing(*session, connect);
  session->will.append(will);
  if (connect.will)
    session->will_delay_seconds = number_or(connect.will->properties, PropertyId::will_delay, 0);

  if (!resumes) sender_.reply(connection, connack(present && !cutoffs_.greet(*session)));
  sessions_.attach(*session, connection);
  if (session->persistent || ended_a_kept_one)
    await_commit(connection, store != nullptr ? store->commits : commits_);
  connections_.update_timer(connection);
}

// Keeps back the CONNACK until the session is on disk, but not past trouble with the disk.
void Admission::await_commit(Connection& connection, CommitQueue& commits) {
  connection.awaits_commit = commits.is_well() && commits.makes_answers_wait();
  if (!connection.awaits_commit) return;
  commits.when_stored([this, id = id_of(connection)](bool is_stored) {
    Connection* const waiting = connections_.all().find(id);
    if (waiting == nullptr) return;
    waiting->awaits_commit = false;
    // Another leader would not know of the session that the CONNACK speaks of.
    if (!is_stored && ownership_ != nullptr) {
      waiting->output.clear();
      if (waiting->session != nullptr)
        waiting->session->last_close = CloseCause::session_unavailable;
      connections_.end(*waiting);
      connections_.linger(*waiting);
    }
    sender_.touch(*waiting);
  });
}

bool Admission::refuse(Connection& connection, const mqtt::Connect& connect) {
  const auto refusal = [&](CloseCause cause, const char* detail) {
    connections_.close(connection, cause, detail);
    return true;
  };
  if (runtime_.is_stopping()) return refusal(CloseCause::shutting_down, "");
  if (ownership_ && ownership_->is_draining() && !connection.arrival.is_own &&
      !connection.arrival.is_relayed && !connection.arrival.resumes)
    return refusal(CloseCause::node_draining, kDrainingDetail);
  if (connection.arrival.over_limit) {
    return refusal(CloseCause::too_many_connections, "the broker is at its limit of connections");
  }
  if (!mqtt::find_property(connect.properties, PropertyId::authentication_method).encoded.empty()) {
    return refusal(CloseCause::bad_authentication_method,
                   "the broker has no method of enhanced authentication");
  }
  // MQTT-3.1.3-8 of 3.1.1. MQTT 3.1 has no empty ids at all.
  if (connect.client_id.empty() && !connection.is_v5() &&
      (!connect.clean_start || connect.version == mqtt::Version::v31)) {
    return refusal(CloseCause::client_id_invalid,
                   "an empty client id needs a clean session and MQTT 3.1.1");
  }
  if (connect.will && policy_.check_rights({PublishSource::will}, connect.will->topic) ==
                          PublishRefusal::reserved_topic) {
    return refusal(CloseCause::not_authorized, "a will cannot be published under $SYS");
  }
  return false;
}

const char* Admission::objection_to(const Connection& connection, const mqtt::Connect& connect,
                                    const access::AclContext& acl, Bytes client_id) {
  if (const char* const objection = authorizer_.objection_to(connection, acl, client_id))
    return objection;
  if (connect.will && policy_.check_rights({PublishSource::will, &acl}, connect.will->topic) !=
                          PublishRefusal::none)
    return "the client may not publish to its will's topic";
  const Session* const old = sessions_.find(client_id);
  if (old != nullptr && !old->acl.is_for_same_user(acl) && old->acl.profile().client_id)
    return kBoundToAnother;
  return nullptr;
}

// The client hears of it now, rather than nobody later. MQTT 3.1.1 has no code for it but this one.
bool Admission::is_rejected(Connection& connection, const mqtt::Publish& will, Bytes client_id) {
  const mqtt::Fault fault =
      policy_.preview({.source = PublishSource::will, .client_id = client_id}, will).fault;
  if (!fault) return false;
  const CloseCause cause = !connection.is_v5() ? CloseCause::not_authorized
                           : fault.reason == mqtt::Reason::topic_name_invalid
                               ? CloseCause::will_topic_rejected
                               : CloseCause::will_payload_rejected;
  connections_.close(connection, cause,
                     fmt::format("the will is rejected: {}", fault.detail).c_str());
  return true;
}

void Admission::deny(Connection& connection, Bytes client_id, std::optional<Bytes> username,
                     CloseCause cause, const char* detail) {
  recent_.note_denial(runtime_.now, "connect", detail, client_id, username,
                      connections_.peer_of(connection));
  connections_.close(connection, cause, detail);
}

// Clients without an id are dealt out in turn, since one shard may do most of the accepting.
ShardIndex Admission::home_of(const Connection& connection, Bytes client_id) {
  if (!client_id.empty()) return runtime_.fabric.home_of(client_id);
  return connection.arrival.is_home
             ? runtime_.index
             : static_cast<ShardIndex>(next_home_++ % runtime_.fabric.homes());
}

// One whose home is this shard, so that the client can come back with it. It has the 23 letters
// and digits that every broker takes.
std::string Admission::assign_client_id() {
  for (;;) {
    std::string id = fmt::format("auto{:019x}", random_());
    if (runtime_.fabric.home_of(id) == runtime_.index && sessions_.find(id) == nullptr) return id;
  }
}

// Another value may be meant for someone else, so it is no reason to refuse the client.
void Admission::note_routing(Session& session, const mqtt::Connect& connect) {
  const std::optional<Bytes> routing = mqtt::find_user_property(connect.properties, "routing");
  session.keeps_to_one_partition.reset();
  if (routing == "single_partition" || routing == "round_robin") {
    session.keeps_to_one_partition = routing == "single_partition";
  } else if (routing) {
    runtime_.notices.hint([&] {
      return fmt::format(
          "client {} asked for the routing {}, which is neither round_robin nor "
          "single_partition, so each stream's own applies",
          quoted(connect.client_id), quoted(*routing));
    });
  }
}

void Admission::apply_terms(Connection& connection, const mqtt::Connect& connect) {
  const Limits& limits = runtime_.limits;
  const auto at_most = [&](std::uint16_t limit, PropertyId id, std::uint32_t otherwise) {
    return static_cast<std::uint16_t>(
        std::min<std::uint32_t>(limit, number_or(connect.properties, id, otherwise)));
  };
  connection.granted_packet_bytes = static_cast<std::uint32_t>(limits.max_packet_bytes);
  connection.granted_receives = limits.receive_maximum;
  connection.granted_aliases = limits.max_topic_aliases;
  connection.window = at_most(limits.max_inflight, PropertyId::receive_maximum, UINT16_MAX);
  if (const std::uint16_t aliases =
          at_most(limits.max_topic_aliases, PropertyId::topic_alias_maximum, 0)) {
    connection.outbound_aliases = std::make_unique<OutboundAliases>(runtime_.pool, aliases);
  }
  connection.wants_reason_strings =
      number_or(connect.properties, PropertyId::request_problem_information, 1) != 0;

  // Only MQTT 5 can tell a client to ping sooner than it meant to.
  const std::uint16_t asked = connect.keep_alive_seconds;
  const std::uint16_t longest = limits.max_keep_alive_seconds;
  const bool capped = connection.is_v5() && longest != 0 && (asked == 0 || asked > longest);
  connection.keep_alive_seconds = capped ? longest : asked;
}

std::string Admission::connack_properties(const Connection& connection,
                                          const mqtt::Connect& connect, Bytes assigned_id) const {
  if (!connection.is_v5()) return {};
  const Limits& limits = runtime_.limits;
  mqtt::Writer properties;
  properties.u8(PropertyId::receive_maximum).u16(limits.receive_maximum);
  properties.u8(PropertyId::maximum_packet_size)
      .u32(static_cast<std::uint32_t>(limits.max_packet_bytes));
  properties.u8(PropertyId::topic_alias_maximum).u16(limits.max_topic_aliases);
  if (!assigned_id.empty())
    properties.u8(PropertyId::assigned_client_identifier).counted(assigned_id);
  if (connection.keep_alive_seconds != connect.keep_alive_seconds) {
    properties.u8(PropertyId::server_keep_alive).u16(connection.keep_alive_seconds);
  }
  if (const std::uint32_t granted = sessions_.granted_expiry(asked_expiry(connect));
      granted != asked_expiry(connect))
    properties.u8(PropertyId::session_expiry).u32(granted);
  return properties.bytes();
}

}  // namespace switchyard
