#include "control/links/endpoints/mqtt_endpoint.h"

#include <algorithm>

#include "control/links/endpoints/site.h"
#include "dataplane/mqtt/encode.h"

namespace switchyard::links {
namespace {

using mqtt::PacketType;
using mqtt::PropertyId;
using mqtt::Qos;

constexpr std::uint32_t kBridgeSessionSeconds = 7 * 24 * 3600;
constexpr std::size_t kLocalWindow = 16'384;
constexpr Number kPacketIds = Spool::kPacketIds;

std::uint16_t packet_id_of(Number number) {
  return static_cast<std::uint16_t>(number % kPacketIds + 1);
}

// Whether the broker's rules keep the message out. After any other refusal it goes again.
bool is_by_rule(mqtt::Reason refusal) {
  return refusal == mqtt::Reason::not_authorized || refusal == mqtt::Reason::topic_name_invalid ||
         refusal == mqtt::Reason::payload_format_invalid;
}

bool is_subscription_id(const mqtt::Property& property) {
  return property.id == PropertyId::subscription_identifier;
}

std::pair<std::size_t, std::size_t> message_limits(const Limits& limits) {
  return {limits.max_packet_bytes, limits.max_topic_levels};
}

}  // namespace

MqttEndpoint::MqttEndpoint(Site& site)
    : LinkEndpoint(site, kLocal, LinkReport::kLocalName, kFloodBytes),
      client_(*this, mqtt::Version::v5, site.context.environment.random()),
      filters_(site.store, kLocal, client_),
      unreleased_(site.store.metadata(kLocal, MetaKind::unreleased)) {
  site.routing.set_acl(kLocal, {});
}

MqttEndpoint::MqttEndpoint(Site& site, std::shared_ptr<const Link> bridge)
    : LinkEndpoint(site, bridge->id, bridge->name, bridge->spool_size), bridge_(std::move(bridge)),
      client_(*this, bridge_->version, site.context.environment.random()),
      filters_(site.store, id(), client_),
      unreleased_(site.store.metadata(id(), MetaKind::unreleased)) {
  client_.may_fall_back = true;
  retained_.emplace(site, *this, *bridge_);
  filters_.set_wanted(plain_cover(bridge_->imports.compiled.allow));
  site.routing.set_acl(id(), {bridge_->exports.compiled, bridge_->imports.compiled});
  // A bridge's broker counts as a site with an interest in all that may be exported.
  site.routing.set_far_site(id(), id());
  site.routing.set_interest(id(), {id(), std::string(kEveryTopic)}, {id()});
}

void MqttEndpoint::follow_routing() {
  if (bridge_ != nullptr) return;
  FilterSummary summary;
  for (const std::string& key : site_.routing.route_keys()) summary.add(key);
  std::set<std::string> wanted;
  for (const std::string& key : summary.keys()) wanted.insert("$smart/" + smart_text(key));
  wanted.emplace(access::kMarkerTopic);
  filters_.set_wanted(std::move(wanted), site_.refreshes);
}

bool MqttEndpoint::exports_retained(Bytes topic) const {
  return can_retain_ && site_.routing.acl(id()).may_export(topic);
}

bool MqttEndpoint::imports_retained(Bytes topic) const {
  return site_.routing.acl(id()).may_import(topic);
}

// A bridge whose own spool overflows still reads acknowledgements, or two could deadlock.
bool MqttEndpoint::may_read() {
  if (bridge_ == nullptr) return true;
  return !site_.is_congested() &&
         (!is_throttled() ||
          (overflows_by(site_.context.options.overflow_bytes) && awaits_acknowledgements()));
}

// A bridge sends nothing until it has subscribed, so that it knows what will be echoed.
void MqttEndpoint::poll() {
  client_.poll(site_.now, may_read());
  if (!client_.is_open()) return;
  // A message that was refused for now stays in the spool, and is sent again on the next
  // connection. Wait for the other acknowledgements first, or those messages would go twice.
  if (!retry_reason_.empty() && in_flight_.empty())
    return client_.fail(site_.now, std::exchange(retry_reason_, {}));
  if (bridge_ == nullptr && has_set_aside() && in_flight_.empty() &&
      limits_at_connect_ != message_limits(site_.limits))
    return client_.fail(site_.now, {});
  sync_filters();
  if (is_up() && !filter_error_.empty()) note_error(std::exchange(filter_error_, {}));
}

// Where subscribing brings the retained messages, this site's own must have been read first.
void MqttEndpoint::sync_filters() {
  if (site_.now >= next_retry_) {
    next_retry_ = site_.now + std::chrono::seconds(1);
    filters_.retry_postponed();
  }
  const bool subscribes_quietly =
      client_.version == mqtt::Version::v5 && filters_.takes_snapshots();
  if (retained_ && !subscribes_quietly && !retained_->has_scanned()) return;
  const bool is_subscribed = filters_.advance();
  if (!is_up() && (is_subscribed || bridge_ == nullptr)) mark_up();
  if (bridge_ == nullptr) site_.refreshes_in_force = filters_.granted_generation();
  if (!is_subscribed || !filters_.takes_snapshots()) return;
  if (const std::uint32_t id = retained_->begin_snapshot(); id != 0) {
    filters_.ask_for_snapshot(id);
    filters_.advance();
  }
}

std::unique_ptr<LinkConnection> MqttEndpoint::close(bool is_deleted) {
  on_failure({});
  if (!is_deleted || client_.version != mqtt::Version::v5)
    return client_.disconnect(mqtt::kNormalDisconnect);
  const std::string no_session = mqtt::Writer().u8(PropertyId::session_expiry).u32(0).bytes();
  return client_.disconnect(mqtt::Writer()
                                .u8(mqtt::Reason::success)
                                .properties(no_session)
                                .packet(first_byte_of(PacketType::disconnect)));
}

std::unique_ptr<LinkConnection> MqttEndpoint::open_connection(std::size_t attempt) {
  mqtt::Writer properties;
  properties.u8(PropertyId::session_expiry)
      .u32(bridge_ != nullptr ? kBridgeSessionSeconds : mqtt::kSessionNeverExpires);
  properties.u8(PropertyId::maximum_packet_size).u32(kLargestMessage);
  // Without this Mosquitto sends 20 at a time, and drops what is past the 1,000 that it queues.
  properties.u8(PropertyId::receive_maximum).u16(UINT16_MAX);
  const std::string client_id =
      bridge_ != nullptr ? bridge_->effective_client_id() : std::string(kLinksClientId);
  mqtt::Connect connect{.version = client_.version,
                        .client_id = client_id,
                        .clean_start = false,
                        .keep_alive_seconds = ReconnectingClient::kKeepAliveSeconds,
                        .properties = properties.bytes()};
  if (bridge_ != nullptr) {
    connect.username = bridge_->username;
    connect.password = bridge_->password;
    std::unique_ptr<LinkConnection> connection = site_.context.environment.dial(*bridge_, attempt);
    connection->send(mqtt::encode_connect(connect));
    return connection;
  }
  // Discard a session that the store does not know, since nothing would remove its filters. But in
  // a cluster, the links.db that goes with it may be yet to come from another node.
  connect.clean_start =
      !site_.context.options.is_in_cluster() && !site_.store.find(kLocal, MetaKind::session);
  connect.keep_alive_seconds = 0;
  limits_at_connect_ = message_limits(site_.limits);
  return site_.context.environment.connect_local(client_id, mqtt::encode_connect(connect));
}

void MqttEndpoint::on_connack(const mqtt::Connack& connack) {
  // MQTT 3.1.1 does not say how many a broker takes. Mosquitto's default is 20.
  const bool is_v5 = client_.version == mqtt::Version::v5;
  window_ = std::clamp<std::size_t>(client_.limit(PropertyId::receive_maximum, is_v5 ? 1024 : 16),
                                    1, 1024);
  largest_packet_ = client_.limit(PropertyId::maximum_packet_size, mqtt::kMaxPacketSize);
  highest_qos_ = static_cast<Qos>(std::min(client_.limit(PropertyId::maximum_qos, 2), 2U));
  can_retain_ = client_.limit(PropertyId::retain_available, 1) != 0;
  if (retained_) {
    retained_->note_connected(connack.session_present, is_v5);
    // The path, and the longer lengths that it may need.
    const std::size_t added = path_property({id()}).size() + 2;
    const std::size_t largest = client_.limit(PropertyId::maximum_packet_size, UINT32_MAX);
    largest_message_ = std::min(largest - std::min(largest, added), kLargestMessage);
    site_.routing.set_full(id(), is_full());  // Forces a new spool gate.
  } else {
    site_.store.put(id(), MetaKind::session, {});
  }
  filters_.note_connected(connack.session_present);
  if (connack.session_present) return;
  unreleased_.clear();
  site_.store.erase_all(id(), MetaKind::unreleased);
}

void MqttEndpoint::on_failure(const std::string& reason) {
  filter_error_.clear();
  retry_reason_.clear();
  in_flight_values_.clear();
  last_at_qos2_ = 0;
  mark_down(reason);
}

bool MqttEndpoint::pump_retained() {
  return retained_ && retry_reason_.empty() && retained_->pump();
}

// The local broker's Receive Maximum bounds only messages at QoS 2. A wider window for the others
// lets each commit carry more.
bool MqttEndpoint::has_window_for(Number number) const {
  if (!retry_reason_.empty()) return false;
  if (in_flight_.empty()) return true;
  const bool is_wide = bridge_ == nullptr && in_flight_.oldest() > last_at_qos2_;
  return in_flight_.size() < (is_wide ? kLocalWindow : window_) &&
         number - in_flight_.oldest() < kPacketIds;
}

bool MqttEndpoint::fits(const mqtt::Publish& message) const {
  const auto levels = static_cast<std::size_t>(std::ranges::count(message.topic, '/')) + 1;
  return mqtt::encoded_size(message, client_.version) <= largest_packet_ &&
         (bridge_ != nullptr ||
          (levels <= site_.limits.max_topic_levels && !mqtt::has_too_many(message.properties)));
}

void MqttEndpoint::transmit(const LinkEnvelope& envelope, Number number, bool is_repeat) {
  if (is_repeat && in_flight_.find(number)->is_released)
    return reply(PacketType::pubrel, packet_id_of(number));
  mqtt::Publish message = envelope.message;
  message.qos = std::min(message.qos, highest_qos_);
  message.retain &= can_retain_;
  message.duplicate = is_repeat && message.qos != Qos::at_most_once;
  message.packet_id = packet_id_of(number);
  const std::string path = bridge_ != nullptr ? path_property(envelope.path) : std::string();
  message.extra_properties = path;
  if (!fits(message)) {
    if (number == 0) return settle(number, Drop::too_large);
    note_error(
        "a message is past the broker's limit on packets or on topic levels, and waits in the "
        "spool");
    return set_aside(number);
  }
  if (envelope.version) message.retain &= site_.retained.keeps_flag(*this, envelope, is_repeat);
  if (envelope.version && message.retain && number != 0)
    in_flight_values_[number] = {std::string(message.topic), envelope.version,
                                 digest_of_value(envelope.message)};
  if (client_.version != mqtt::Version::v5 && bridge_->imports.compiled.allows(message.topic))
    echo_filter_.expect(message, site_.now);
  if (message.qos == Qos::exactly_once) last_at_qos2_ = number;
  client_.publish(message);
  if (message.qos != Qos::at_most_once) return;
  end_value(number, true);
  settle(number);
}

void MqttEndpoint::end_value(Number number, bool is_taken) {
  const auto node = in_flight_values_.extract(number);
  if (!node) return;
  const InFlightValue& value = node.mapped();
  if (retained_) return retained_->note_taken(value.topic, value.version);
  site_.retained.note_published(value.topic, value.version,
                                is_taken ? std::optional(value.digest) : std::nullopt);
}

void MqttEndpoint::reply(PacketType type, std::uint16_t packet_id) {
  char packet[mqtt::kMaxShortAckSize];
  client_.send({packet, mqtt::put_ack(packet, type, packet_id, client_.version)});
}

void MqttEndpoint::on_packet(const mqtt::Frame& frame) {
  const PacketType type = frame.type();
  if (type == PacketType::publish) return on_publish(frame);
  if (type == PacketType::suback || type == PacketType::unsuback) {
    if (std::string refusal = filters_.on_ack(frame); !refusal.empty())
      filter_error_ = std::move(refusal);
    return;
  }
  mqtt::Ack ack;
  if (type < PacketType::puback || type > PacketType::pubcomp ||
      mqtt::decode_ack(frame, client_.version, ack))
    throw LinkFailure("the far end sent a packet that is malformed, or that no broker may send");
  if (type != PacketType::pubrel) return on_ack(type, ack);
  const std::string key(bytes_of(ack.packet_id));
  if (unreleased_.erase(key) != 0) site_.store.erase(id(), MetaKind::unreleased, key);
  reply(PacketType::pubcomp, ack.packet_id);
}

void MqttEndpoint::on_publish(const mqtt::Frame& frame) {
  mqtt::Publish message;
  if (!mqtt::split_publish(frame, client_.version, message) || message.qos > Qos::exactly_once)
    throw LinkFailure("the far end sent a malformed PUBLISH");
  if (message.qos == Qos::at_least_once) reply(PacketType::puback, message.packet_id);
  if (message.qos == Qos::exactly_once) {
    reply(PacketType::pubrec, message.packet_id);
    // MQTT-4.3.3-10: until its PUBREL, the same id is the same message.
    const std::string key(bytes_of(message.packet_id));
    if (!unreleased_.try_emplace(key).second) return;
    site_.store.put(id(), MetaKind::unreleased, key);
  }
  if (bridge_ != nullptr) return on_bridge_publish(message);
  if (message.topic == access::kMarkerTopic) return site_.watch.on_marker(message.payload);
  site_.originate(*this, message);
}

void MqttEndpoint::on_bridge_publish(mqtt::Publish message) {
  const bool is_v5 = client_.version == mqtt::Version::v5;
  const std::uint32_t subscription_id =
      find_property(message.properties, PropertyId::subscription_identifier).number;
  std::string properties;
  message.properties = without_properties(message.properties, is_subscription_id, properties);
  if (message.retain) return retained_->take(message, subscription_id, is_v5);
  if (is_v5 || !echo_filter_.is_echo(message, site_.now)) return site_.originate(*this, message);
  ++counts().received;
  ++counts().duplicates;
}

void MqttEndpoint::on_ack(PacketType type, const mqtt::Ack& ack) {
  if (in_flight_.empty()) return;
  const Number oldest = in_flight_.oldest();
  const Number number = oldest + (kPacketIds + ack.packet_id - packet_id_of(oldest)) % kPacketIds;
  InFlight::Message* const flight = in_flight_.find(number);
  if (flight == nullptr || packet_id_of(number) != ack.packet_id) return;
  if (type != PacketType::pubcomp && mqtt::is_failure(ack.reason)) {
    const std::string refusal =
        describe_refusal("a message was refused", ack.reason, ack.properties);
    if (!is_by_rule(ack.reason)) {
      retry_reason_ = refusal;
      in_flight_.remove(*flight);
      return;
    }
    end_value(number, false);
    if (counts().dropped[static_cast<std::size_t>(Drop::refused)] == 0) note_error(refusal);
    return settle(number, Drop::refused);
  }
  end_value(number, true);
  if (type != PacketType::pubrec) return settle(number);
  release(*flight);
  reply(PacketType::pubrel, ack.packet_id);
}

}  // namespace switchyard::links
