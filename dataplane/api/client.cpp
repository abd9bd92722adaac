#include "dataplane/api/client.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "dataplane/mqtt/encode.h"

namespace switchyard {
namespace {

using mqtt::PacketType;

constexpr mqtt::Version kVersion = mqtt::Version::v5;
constexpr std::uint16_t kPacketId = 1;  // One exchange is under way at a time.
constexpr Duration kAnswerTime = std::chrono::seconds(90);

Instant now() { return SteadyClock().now(); }

Error refusal(std::string_view what, mqtt::Reason reason, Bytes properties) {
  std::string detail(mqtt::find_property(properties, mqtt::PropertyId::reason_string).text);
  std::replace_if(
      detail.begin(), detail.end(), [](char byte) { return byte >= 0 && byte < ' '; }, ' ');
  return {fmt::format("{}: {} (0x{:02X}){}{}", what, mqtt::name_of(reason),
                      static_cast<unsigned>(reason), detail.empty() ? "" : ": ", detail)};
}

Error garbled() { return {"the broker sent a packet that is not valid MQTT 5"}; }

}  // namespace

Result<Client> Client::connect(const io::Endpoint& broker, const Identity& identity) {
  Result<Descriptor> socket = io::connect_to(broker);
  if (!socket) return socket.error();
  Client client(std::move(*socket));
  client.last_heard_ = now();
  const mqtt::Connect connect{.version = kVersion,
                              .client_id = identity.client_id,
                              .keep_alive_seconds = static_cast<std::uint16_t>(
                                  client.keep_alive_ / std::chrono::seconds(1)),
                              .username = identity.username,
                              .password = identity.password};
  if (const Result<> sent = client.send(mqtt::encode_connect(connect)); !sent) return sent.error();
  Result<mqtt::Frame> frame = client.expect(PacketType::connack);
  if (!frame) return frame.error();
  const std::optional<mqtt::Connack> connack = mqtt::decode_connack(*frame, kVersion);
  if (!connack) return garbled();
  if (mqtt::is_failure(connack->reason))
    return refusal("the broker refused the connection", connack->reason, connack->properties);
  if (const std::uint32_t seconds =
          mqtt::find_property(connack->properties, mqtt::PropertyId::server_keep_alive).number) {
    client.keep_alive_ = std::chrono::seconds(seconds);
  }
  return client;
}

Result<> Client::check(const mqtt::Publish& message) {
  if (message.topic.size() > UINT16_MAX) return Error{"the topic is longer than 65,535 bytes"};
  if (const mqtt::Fault fault = mqtt::check_topic(message.topic, SIZE_MAX))
    return Error{fault.detail};
  if (mqtt::encoded_size(message, kVersion) > mqtt::kMaxPacketSize)
    return Error{"the message is larger than MQTT's 256 MiB"};
  return {};
}

Result<> Client::publish(mqtt::Publish message) {
  if (Result<> checked = check(message); !checked) return checked;
  message.packet_id = kPacketId;
  Result<> outcome = send(mqtt::encode_publish(message, kVersion));
  if (!outcome || message.qos == mqtt::Qos::at_most_once) return outcome;
  if (message.qos == mqtt::Qos::at_least_once) return expect_ack(PacketType::puback);
  outcome = expect_ack(PacketType::pubrec);
  if (outcome) outcome = send_ack(PacketType::pubrel, kPacketId);
  return outcome ? expect_ack(PacketType::pubcomp) : outcome;
}

Result<> Client::subscribe(std::span<const std::string> filters, mqtt::Qos qos,
                           std::optional<Duration> patience, const Receive& receive) {
  std::vector<mqtt::FilterRequest> requests;
  for (const std::string& filter : filters) {
    if (filter.size() > UINT16_MAX) return Error{"a filter is longer than 65,535 bytes"};
    requests.push_back({filter, {static_cast<std::uint8_t>(qos)}});
  }
  Result<> outcome =
      send(mqtt::encode_filter_list(PacketType::subscribe, kVersion, kPacketId, requests));
  const auto deadline_from_now = [&] { return patience ? now() + *patience : Instant::max(); };
  for (Instant deadline = deadline_from_now(); outcome;) {
    Result<std::optional<mqtt::Frame>> next = next_frame(deadline);
    if (!next) return next.error();
    if (!*next) return Error{"no message came in time"};
    const mqtt::Frame frame = **next;
    if (frame.type() == PacketType::publish) {
      Result<bool> wants_more = take_message(frame, receive);
      if (!wants_more) return wants_more.error();
      if (!*wants_more) break;
      deadline = deadline_from_now();
    } else if (frame.type() == PacketType::pubrel) {
      outcome = send_ack(PacketType::pubcomp, mqtt::Reader(frame.body()).u16());
    } else if (frame.type() == PacketType::suback) {
      const std::optional<mqtt::FilterAck> ack = mqtt::decode_filter_ack(frame, kVersion);
      if (!ack || ack->reasons.size() != filters.size()) return garbled();
      for (std::size_t index = 0; index < filters.size(); ++index) {
        const auto reason = static_cast<mqtt::Reason>(ack->reasons[index]);
        if (mqtt::is_failure(reason))
          return refusal("the broker refused " + filters[index], reason, ack->properties);
      }
    }
  }
  return outcome;
}

// The session ends with the connection, so no message comes twice.
Result<bool> Client::take_message(const mqtt::Frame& frame, const Receive& receive) {
  mqtt::Publish message;
  if (!mqtt::split_publish(frame, kVersion, message)) return garbled();
  const bool wants_more = receive(message);
  if (message.qos == mqtt::Qos::at_most_once) return wants_more;
  const Result<> sent =
      send_ack(message.qos == mqtt::Qos::at_least_once ? PacketType::puback : PacketType::pubrec,
               message.packet_id);
  if (!sent) return sent.error();
  return wants_more;
}

Result<> Client::disconnect() {
  if (Result<> sent = send(mqtt::kPingreq); !sent) return sent;
  if (const Result<mqtt::Frame> answer = expect(PacketType::pingresp); !answer)
    return answer.error();
  return send(mqtt::kNormalDisconnect);
}

Result<> Client::send(Bytes packet) {
  last_sent_ = now();
  while (!packet.empty()) {
    const ssize_t sent = ::send(socket_.get(), packet.data(), packet.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return system_error("cannot send to the broker", errno);
    packet.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
  }
  return {};
}

Result<> Client::send_ack(PacketType type, std::uint16_t packet_id) {
  char packet[mqtt::kMaxShortAckSize];
  return send({packet, mqtt::put_ack(packet, type, packet_id, kVersion)});
}

Result<std::optional<mqtt::Frame>> Client::next_frame(Instant deadline) {
  for (;;) {
    const Bytes unread = Bytes(received_).substr(consumed_);
    const mqtt::Header header = mqtt::read_header(unread);
    if (header.packet_size == mqtt::Header::kMalformed) return garbled();
    if (header.whole_in(unread)) {
      const mqtt::Frame frame = header.frame_in(unread);
      consumed_ += frame.packet.size();
      if (frame.type() != PacketType::disconnect) return std::optional(frame);
      mqtt::Disconnect disconnect;
      if (mqtt::decode_disconnect(frame, kVersion, disconnect)) return garbled();
      return refusal("the broker ended the connection", disconnect.reason, disconnect.properties);
    }
    if (now() >= deadline) return std::optional<mqtt::Frame>();
    if (const Result<> read = read_more(deadline); !read) return read.error();
  }
}

// Pings when it is time to, and may return without having read anything.
Result<> Client::read_more(Instant deadline) {
  if (now() >= last_sent_ + keep_alive_) {
    if (Result<> sent = send(mqtt::kPingreq); !sent) return sent;
  }
  const Duration wait = std::min(deadline, last_sent_ + keep_alive_) - now();
  pollfd wanted{socket_.get(), POLLIN, 0};
  if (poll(&wanted, 1,
           static_cast<int>(std::max<long>(
               0, std::chrono::ceil<std::chrono::milliseconds>(wait).count()))) <= 0) {
    if (now() > last_heard_ + keep_alive_ + kAnswerTime)
      return Error{"the broker has stopped answering"};
    return {};
  }
  char chunk[64 * kKiB];
  const ssize_t size = recv(socket_.get(), chunk, sizeof chunk, 0);
  if (size == 0) return Error{"the broker closed the connection"};
  if (size < 0) return system_error("cannot read from the broker", errno);
  last_heard_ = now();
  received_.erase(0, std::exchange(consumed_, 0)).append(chunk, static_cast<std::size_t>(size));
  return {};
}

Result<mqtt::Frame> Client::expect(PacketType type) {
  for (const Instant deadline = now() + kAnswerTime;;) {
    Result<std::optional<mqtt::Frame>> next = next_frame(deadline);
    if (!next) return next.error();
    if (!*next) return Error{"the broker did not answer"};
    if ((*next)->type() == type) return **next;
  }
}

Result<> Client::expect_ack(PacketType type) {
  Result<mqtt::Frame> frame = expect(type);
  if (!frame) return frame.error();
  mqtt::Ack ack;
  if (mqtt::decode_ack(*frame, kVersion, ack)) return garbled();
  if (mqtt::is_failure(ack.reason))
    return refusal("the broker refused the message", ack.reason, ack.properties);
  return {};
}

}  // namespace switchyard
