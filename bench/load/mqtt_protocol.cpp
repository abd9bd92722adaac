#include "bench/load/mqtt_protocol.h"

#include <fmt/core.h>

#include <vector>

#include "dataplane/mqtt/encode.h"

namespace switchyard::bench {
namespace {

using mqtt::PacketType;

constexpr unsigned kDuplicateFlag = 0x08;

Error refusal(std::string_view what, mqtt::Reason reason) {
  return {fmt::format("the broker {}: {} (0x{:02X})", what, mqtt::name_of(reason),
                      static_cast<unsigned>(reason))};
}

Error unexpected(const mqtt::Frame& frame) {
  return {fmt::format("the broker sent a malformed or unexpected packet, with first byte 0x{:02X}",
                      frame.first_byte())};
}

}  // namespace

std::string MqttProtocol::greeting(std::size_t client, Bytes client_id) const {
  return mqtt::encode_connect(
      {.version = options_.version,
       .client_id = client_id,
       .clean_start = !options_.persistent || client >= workload_.subscribers(),
       .keep_alive_seconds = kKeepAlive.count(),
       .username = options_.username,
       .password = options_.password});
}

std::string MqttProtocol::subscribe(std::uint64_t request,
                                    std::span<const std::string> filters) const {
  std::vector<mqtt::FilterRequest> requests;
  for (const std::string& filter : filters) {
    requests.push_back({filter, {static_cast<std::uint8_t>(workload_.qos)}});
  }
  return mqtt::encode_filter_list(PacketType::subscribe, options_.version, packet_id_of(request),
                                  requests);
}

MessageTemplate MqttProtocol::message(Bytes topic) const {
  const std::string payload(workload_.payload_bytes, '\0');
  MessageTemplate message{mqtt::encode_publish(
      {.topic = topic, .payload = payload, .qos = workload_.qos, .retain = options_.retain},
      options_.version)};
  message.topic_at = message.bytes.find(topic);
  message.payload_at = message.bytes.size() - payload.size();
  if (workload_.qos != mqtt::Qos::at_most_once) {
    message.packet_id_at = message.topic_at + topic.size();
  }
  return message;
}

Result<> MqttProtocol::read(Bytes& bytes, Session& session, Checker& checker,
                            std::string& reply) const {
  const mqtt::Version version = options_.version;
  // At the workload's QoS, and neither retained nor a duplicate.
  const unsigned delivery =
      mqtt::first_byte_of(PacketType::publish) | static_cast<unsigned>(workload_.qos) << 1;
  // After a restart a broker may not know what it had sent. The checker still notices a repeat.
  const unsigned compared = workload_.measure == Measure::consuming ? ~kDuplicateFlag : ~0U;
  Bytes rest = bytes;
  mqtt::Header header;
  while ((header = mqtt::read_header(rest)).whole_in(rest)) {
    const mqtt::Frame frame = header.frame_in(rest);
    rest.remove_prefix(frame.packet.size());
    if ((frame.first_byte() & compared) != delivery) {
      if (Result<> answer = read_answer(frame, session); !answer) return answer;
      continue;
    }
    mqtt::Publish publish;
    if (!mqtt::split_publish(frame, version, publish)) return unexpected(frame);
    if (!checker.accept(publish.topic, publish.payload)) {
      return checker.explain(publish.topic, publish.payload);
    }
    if (publish.qos == mqtt::Qos::at_most_once) continue;
    if (publish.packet_id == 0) return unexpected(frame);
    char ack[mqtt::kMaxShortAckSize];
    reply.append(ack, mqtt::put_ack(ack, PacketType::puback, publish.packet_id, version) - ack);
  }
  bytes = rest;
  if (header.packet_size == mqtt::Header::kMalformed)
    return Error{"a packet's length is malformed"};
  return {};
}

Result<> MqttProtocol::read_answer(const mqtt::Frame& frame, Session& session) const {
  if (!session.accepted) return read_connack(frame, session);
  switch (frame.type()) {
    case PacketType::puback: return read_puback(frame, session);
    case PacketType::suback: return read_suback(frame, session);
    case PacketType::pingresp: return {};
    case PacketType::publish:
      return Error{
          fmt::format("a message came with the wrong QoS, or as retained or a duplicate "
                      "(first byte 0x{:02X})",
                      frame.first_byte())};
    case PacketType::disconnect:
      return refusal("disconnected", static_cast<mqtt::Reason>(mqtt::Reader(frame.body()).u8()));
    default: return unexpected(frame);
  }
}

Result<> MqttProtocol::read_connack(const mqtt::Frame& frame, Session& session) const {
  const std::optional<mqtt::Connack> connack = mqtt::decode_connack(frame, options_.version);
  if (!connack) return Error{"the answer to CONNECT is not a CONNACK; is this an MQTT broker?"};
  if (connack->reason != mqtt::Reason::success) {
    return refusal("refused the connection", connack->reason);
  }
  const auto number = [&](mqtt::PropertyId id) {
    return static_cast<std::uint16_t>(mqtt::find_property(connack->properties, id).number);
  };
  if (const auto most = number(mqtt::PropertyId::receive_maximum)) session.receive_maximum = most;
  // MQTT-3.2.2-21: the broker's keep-alive replaces the client's.
  if (const auto seconds = number(mqtt::PropertyId::server_keep_alive)) {
    session.keep_alive = std::chrono::seconds(seconds);
  }
  session.accepted = true;
  return {};
}

Result<> MqttProtocol::read_suback(const mqtt::Frame& frame, Session& session) const {
  const std::optional<mqtt::FilterAck> ack = mqtt::decode_filter_ack(frame, options_.version);
  if (!ack || ack->packet_id != packet_id_of(session.subscribes_answered++)) {
    return unexpected(frame);
  }
  for (const char code : ack->reasons) {
    const auto reason = static_cast<mqtt::Reason>(code);
    if (mqtt::is_failure(reason)) return refusal("refused a subscription", reason);
    if (static_cast<mqtt::Qos>(code) != workload_.qos) {
      return Error{fmt::format("the broker granted QoS {}, not the workload's", int{code})};
    }
  }
  return {};
}

Result<> MqttProtocol::read_puback(const mqtt::Frame& frame, Session& session) const {
  mqtt::Ack ack;
  if (mqtt::decode_ack(frame, options_.version, ack)) return unexpected(frame);
  if (mqtt::is_failure(ack.reason)) return refusal("refused a message", ack.reason);
  // MQTT-4.6.0-2: acknowledgements come in the order of the messages.
  const std::uint16_t expected = packet_id_of(session.publishes_answered++);
  if (ack.packet_id == expected) return {};
  return Error{fmt::format("PUBACK {} came in place of PUBACK {}", ack.packet_id, expected)};
}

ProtocolResult make_mqtt_protocol(const Workload& workload, const Options& options) {
  return {std::make_unique<MqttProtocol>(workload, options)};
}

}  // namespace switchyard::bench
