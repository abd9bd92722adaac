#include "bench/load/mqtt_protocol.h"

#include <fmt/format.h>

#include <vector>

#include "dataplane/mqtt/encode.h"

namespace switchyard::bench {
namespace {

using mqtt::PacketType;
using mqtt::PropertyId;

constexpr std::uint32_t kExpirySeconds = 3600;  // Of sessions and of messages.
constexpr Bytes kContentType = "application/json";
constexpr Bytes kPropertyName = "firmware";
constexpr Bytes kPropertyValue = "2.14.7";

Error refusal(std::string_view what, mqtt::Reason reason) {
  return {fmt::format("the broker {}: {} (0x{:02X})", what, mqtt::name_of(reason),
                      static_cast<unsigned>(reason))};
}

Error unexpected(const mqtt::Frame& frame) {
  return {fmt::format("the broker sent a malformed or unexpected packet, with first byte 0x{:02X}",
                      frame.first_byte())};
}

void append_ack(std::string& reply, PacketType type, std::uint16_t packet_id) {
  char ack[mqtt::kMaxShortAckSize];
  reply.append(ack, mqtt::put_ack(ack, type, packet_id, mqtt::Version::v311) - ack);
}

// False when it needs an answer and has no packet identifier.
bool acknowledge(const mqtt::Publish& publish, std::string& reply) {
  if (publish.qos == mqtt::Qos::at_most_once) return true;
  append_ack(reply,
             publish.qos == mqtt::Qos::at_least_once ? PacketType::puback : PacketType::pubrec,
             publish.packet_id);
  return publish.packet_id != 0;
}

Result<> read_connack(const mqtt::Frame& frame, Session& session) {
  const std::optional<mqtt::Connack> connack = mqtt::decode_connack(frame, session.version);
  if (!connack) return Error{"the answer to CONNECT is not a CONNACK; is this an MQTT broker?"};
  if (connack->reason != mqtt::Reason::success)
    return refusal("refused the connection", connack->reason);
  const auto number = [&](PropertyId id) {
    return static_cast<std::uint16_t>(mqtt::find_property(connack->properties, id).number);
  };
  if (const auto most = number(PropertyId::receive_maximum)) session.receive_maximum = most;
  // MQTT-3.2.2-21: the broker's keep-alive replaces the client's.
  if (const auto seconds = number(PropertyId::server_keep_alive))
    session.keep_alive = std::chrono::seconds(seconds);
  session.accepted = true;
  session.was_present = connack->session_present;
  return {};
}

Result<> read_ack(const mqtt::Frame& frame, Session& session, std::string& reply) {
  mqtt::Ack ack;
  if (mqtt::decode_ack(frame, session.version, ack)) return unexpected(frame);
  if (mqtt::is_failure(ack.reason)) return refusal("refused a message", ack.reason);
  if (frame.type() == PacketType::pubrel) {
    append_ack(reply, PacketType::pubcomp, ack.packet_id);
    return {};
  }
  const bool is_received = frame.type() == PacketType::pubrec;
  if (is_received) append_ack(reply, PacketType::pubrel, ack.packet_id);
  // MQTT-4.6.0-2 and -3: acknowledgements come in the order of the messages.
  const std::uint16_t expected =
      packet_id_of(is_received ? session.publishes_received++ : session.publishes_answered++);
  if (ack.packet_id == expected) return {};
  return Error{fmt::format("the acknowledgement of packet {} came in place of that of packet {}",
                           ack.packet_id, expected)};
}

}  // namespace

MqttProtocol::MqttProtocol(const Workload& workload, Options options)
    : workload_(workload), options_(std::move(options)) {
  if (!workload.has_properties) return;
  mqtt::Writer properties;
  properties.u8(PropertyId::message_expiry).u32(kExpirySeconds);
  properties.u8(PropertyId::content_type).counted(kContentType);
  properties.u8(PropertyId::user_property).counted(kPropertyName).counted(kPropertyValue);
  sound_properties_ = properties_ = properties.bytes();
}

std::string MqttProtocol::greeting(const Login& login) const {
  mqtt::Writer properties;
  if (login.is_persistent) properties.u8(PropertyId::session_expiry).u32(kExpirySeconds);
  return mqtt::encode_connect(
      {.version = workload_.version_of(login.client),
       .client_id = login.client_id,
       .clean_start = !login.is_persistent,
       .keep_alive_seconds = kKeepAlive.count(),
       .username = workload_.has_user_per_client ? login.client_id : options_.username,
       .password = options_.password,
       .properties = properties.bytes()});
}

std::string MqttProtocol::subscribe(std::uint64_t request,
                                    std::span<const std::string> filters) const {
  std::vector<mqtt::FilterRequest> requests;
  for (const std::string& filter : filters)
    requests.push_back({filter, {static_cast<std::uint8_t>(workload_.qos)}});
  return mqtt::encode_filter_list(PacketType::subscribe, workload_.subscriber_version,
                                  packet_id_of(request), requests);
}

std::string MqttProtocol::unsubscribe(std::uint64_t request, Bytes filter) const {
  const mqtt::FilterRequest only{filter};
  return mqtt::encode_filter_list(PacketType::unsubscribe, workload_.subscriber_version,
                                  packet_id_of(request), {&only, 1});
}

MessageTemplate MqttProtocol::message(Bytes topic) const {
  const std::string payload(workload_.payload_bytes, '\0');
  MessageTemplate message{mqtt::encode_publish({.topic = topic,
                                                .payload = payload,
                                                .qos = workload_.qos,
                                                .retain = workload_.retains,
                                                .properties = properties_},
                                               workload_.version)};
  message.topic_at = message.bytes.find(topic);
  message.payload_at = message.bytes.size() - payload.size();
  if (workload_.qos != mqtt::Qos::at_most_once)
    message.packet_id_at = message.topic_at + topic.size();
  return message;
}

std::string MqttProtocol::removal(Bytes topic) const {
  return mqtt::encode_publish({.topic = topic, .retain = true}, workload_.version);
}

Result<> MqttProtocol::read(Bytes& bytes, Session& session, Checker& checker, std::string& reply) {
  const mqtt::Version version = session.version;
  const bool checks_properties =
      workload_.has_properties && !workload_.expands && version == mqtt::Version::v5;
  // At the workload's QoS, and neither retained nor a duplicate.
  const unsigned delivery =
      mqtt::first_byte_of(PacketType::publish) | static_cast<unsigned>(workload_.qos) << 1;
  // After a restart a broker may not know what it had sent. The checker still notices a repeat.
  const unsigned compared =
      workload_.measure == Measure::consuming ? ~unsigned{mqtt::kDuplicateFlag} : ~0U;
  Bytes rest = bytes;
  mqtt::Header header;
  while ((header = mqtt::read_header(rest)).whole_in(rest)) {
    const mqtt::Frame frame = header.frame_in(rest);
    rest.remove_prefix(frame.packet.size());
    if ((frame.first_byte() & compared) != delivery) {
      if (Result<> other = read_other(frame, session, checker, reply); !other) return other;
      continue;
    }
    mqtt::Publish publish;
    if (!mqtt::split_publish(frame, version, publish) || !acknowledge(publish, reply))
      return unexpected(frame);
    if (!checker.accept(publish.topic, publish.payload))
      return checker.explain(publish.topic, publish.payload);
    if (checks_properties && !has_sound_properties(publish.properties))
      return Error{fmt::format("damaged message: the properties on {:?} differ", publish.topic)};
  }
  bytes = rest;
  if (header.packet_size == mqtt::Header::kMalformed)
    return Error{"a packet's length is malformed"};
  return {};
}

// A broker may change their order, count the expiry down, and add its own.
bool MqttProtocol::has_sound_properties(Bytes properties) {
  if (properties == sound_properties_) return true;
  const std::uint32_t expiry = mqtt::find_property(properties, PropertyId::message_expiry).number;
  if (expiry == 0 || expiry > kExpirySeconds ||
      mqtt::find_property(properties, PropertyId::content_type).text != kContentType ||
      mqtt::find_user_property(properties, kPropertyName) != kPropertyValue)
    return false;
  sound_properties_ = properties;
  return true;
}

Result<> MqttProtocol::read_other(const mqtt::Frame& frame, Session& session, Checker& checker,
                                  std::string& reply) const {
  if (!session.accepted) return read_connack(frame, session);
  switch (frame.type()) {
    case PacketType::puback:
    case PacketType::pubrec:
    case PacketType::pubrel:
    case PacketType::pubcomp: return read_ack(frame, session, reply);
    case PacketType::suback:
    case PacketType::unsuback: return read_suback(frame, session);
    case PacketType::pingresp: return {};
    case PacketType::disconnect:
      return refusal("disconnected", static_cast<mqtt::Reason>(mqtt::Reader(frame.body()).u8()));
    case PacketType::publish: break;
    default: return unexpected(frame);
  }
  mqtt::Publish publish;
  if (!mqtt::split_publish(frame, session.version, publish) || !acknowledge(publish, reply))
    return unexpected(frame);
  if (publish.retain) return checker.accept_retained(publish.topic, publish.payload);
  return Error{
      fmt::format("a message came with the wrong QoS, or as a duplicate (first byte 0x{:02X})",
                  frame.first_byte())};
}

Result<> MqttProtocol::read_suback(const mqtt::Frame& frame, Session& session) const {
  const std::optional<mqtt::FilterAck> ack = mqtt::decode_filter_ack(frame, session.version);
  if (!ack || ack->packet_id != packet_id_of(session.subscribes_answered++))
    return unexpected(frame);
  for (const char code : ack->reasons) {
    const auto reason = static_cast<mqtt::Reason>(code);
    if (mqtt::is_failure(reason)) return refusal("refused a subscription", reason);
    if (frame.type() == PacketType::suback && static_cast<mqtt::Qos>(code) != workload_.qos)
      return Error{fmt::format("the broker granted QoS {}, not the workload's", int{code})};
  }
  return {};
}

ProtocolResult make_mqtt_protocol(const Workload& workload, const Options& options) {
  return {std::make_unique<MqttProtocol>(workload, options)};
}

}  // namespace switchyard::bench
