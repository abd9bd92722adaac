#include "control/demo/mqtt_connection.h"

#include <sys/socket.h>

#include <cerrno>

#include "dataplane/mqtt/encode.h"

namespace switchyard::demo {
namespace {

constexpr mqtt::Version kVersion = mqtt::Version::v5;
constexpr Bytes kSessionExpiryOfADay{"\x11\x00\x01\x51\x80", 5};

}  // namespace

void MqttConnection::open(const io::Endpoint& broker, const Client::Identity& identity,
                          bool keeps_session) {
  drop();
  Result<Descriptor> socket = io::connect_to(broker);
  if (!socket) return;
  const std::string packet =
      mqtt::encode_connect({.version = kVersion,
                            .client_id = identity.client_id,
                            .clean_start = !keeps_session,
                            .username = identity.username,
                            .password = identity.password,
                            .properties = keeps_session ? kSessionExpiryOfADay : Bytes()});
  if (send(socket->get(), packet.data(), packet.size(), MSG_NOSIGNAL) == std::ssize(packet))
    socket_ = std::move(*socket);
}

void MqttConnection::disconnect() {
  unsent_ += mqtt::kNormalDisconnect;
  flush();
  drop();
}

void MqttConnection::publish(mqtt::Publish message) {
  if (unsent_.size() > kMostUnsent) return;
  if (message.qos != mqtt::Qos::at_most_once) message.packet_id = next_packet_id();
  unsent_ += mqtt::encode_publish(message, kVersion);
}

void MqttConnection::subscribe(Bytes filter, mqtt::Qos qos) {
  const mqtt::FilterRequest request[] = {{filter, {static_cast<std::uint8_t>(qos)}}};
  unsent_ +=
      mqtt::encode_filter_list(mqtt::PacketType::subscribe, kVersion, next_packet_id(), request);
}

void MqttConnection::acknowledge(std::uint16_t packet_id, mqtt::Reason reason) {
  char packet[mqtt::kMaxShortAckSize];
  unsent_.append(packet,
                 mqtt::put_ack(packet, mqtt::PacketType::puback, packet_id, kVersion, reason));
}

void MqttConnection::read(const Receive& receive) {
  char chunk[16 * kKiB];
  const ssize_t size = recv(socket_.get(), chunk, sizeof chunk, MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return;
  if (size <= 0) return drop();
  Bytes unread = received_.append(chunk, static_cast<std::size_t>(size));
  while (mqtt::read_header(unread).whole_in(unread)) {
    if (!handle(mqtt::take_frame(unread), receive)) return drop();
  }
  received_.erase(0, received_.size() - unread.size());
}

void MqttConnection::flush() {
  if (!is_admitted_ || unsent_.empty()) return;
  const ssize_t sent =
      send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent >= 0) {
    unsent_.erase(0, static_cast<std::size_t>(sent));
  } else if (errno != EAGAIN) {
    drop();
  }
}

std::uint16_t MqttConnection::next_packet_id() {
  packet_id_ = static_cast<std::uint16_t>(packet_id_ % UINT16_MAX + 1);
  return packet_id_;
}

bool MqttConnection::handle(const mqtt::Frame& frame, const Receive& receive) {
  if (frame.type() == mqtt::PacketType::connack) {
    const std::optional<mqtt::Connack> connack = mqtt::decode_connack(frame, kVersion);
    is_admitted_ = connack && !mqtt::is_failure(connack->reason);
    return is_admitted_;
  }
  if (mqtt::Publish message;
      frame.type() == mqtt::PacketType::publish && mqtt::split_publish(frame, kVersion, message)) {
    receive(message);
  }
  is_subscribed_ |= frame.type() == mqtt::PacketType::suback;
  return frame.type() != mqtt::PacketType::disconnect;
}

}  // namespace switchyard::demo
