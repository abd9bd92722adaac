#include "control/links/connection/reconnecting_client.h"

#include <fmt/core.h>

#include <algorithm>

#include "control/common/encodings.h"
#include "control/links/routing/envelope.h"

namespace switchyard::links {
namespace {

constexpr Duration kLeastBackoff = std::chrono::milliseconds(100);
constexpr Duration kMostBackoff = std::chrono::seconds(15);
constexpr Duration kConnectTime = std::chrono::seconds(15);
constexpr Duration kStableAfter = std::chrono::seconds(5);  // After it, the backoff starts afresh.
constexpr Duration kLongestSilence = std::chrono::seconds(30);
constexpr std::size_t kMostUnsent = 64 * kMiB;

}  // namespace

std::string describe_refusal(const char* what, mqtt::Reason reason, Bytes properties) {
  const Bytes detail = mqtt::find_property(properties, mqtt::PropertyId::reason_string).text;
  return fmt::format("{}: {} (0x{:02X}){}", what, mqtt::name_of(reason),
                     static_cast<unsigned>(reason), detail.empty() ? "" : ": " + in_quotes(detail));
}

void ReconnectingClient::poll(Instant now, bool is_reading) {
  is_reading_ = is_reading || !is_open_;
  if (connection_ == nullptr && now < next_attempt_) return;
  try {
    if (connection_ == nullptr) {
      dialled_ = last_heard_ = last_ping_ = now;
      connection_ = owner_.open_connection(attempts_++);
    }
    if (is_reading_) {
      read(now);
    } else {
      last_heard_ = now;
    }
    keep_alive(now);
  } catch (const LinkFailure& failure) {
    fail(now, failure.what());
  }
}

void ReconnectingClient::read(Instant now) {
  const std::size_t before = input_.size();
  connection_->receive(input_);
  if (input_.size() != before) last_heard_ = now;
  Bytes rest = input_;
  while (!rest.empty()) {
    const mqtt::Header header = mqtt::read_header(rest);
    if (!is_open_ && static_cast<std::uint8_t>(rest[0]) != first_byte_of(mqtt::PacketType::connack))
      throw LinkFailure("the far end does not speak MQTT: check the URL's scheme and port");
    if (header.packet_size > kLargestMessage)
      throw LinkFailure("the far end sent a packet that is malformed, or larger than 16 MiB");
    if (!header.whole_in(rest)) break;
    const mqtt::Frame frame = mqtt::take_frame(rest);
    if (!is_open_) {
      on_connack(frame);
    } else if (frame.type() == mqtt::PacketType::disconnect) {
      mqtt::Reader reader(frame.body());
      const auto reason = static_cast<mqtt::Reason>(reader.u8());
      throw LinkFailure(
          describe_refusal("the far end closed the connection", reason, reader.properties()));
    } else if (frame.type() != mqtt::PacketType::pingresp) {
      owner_.on_packet(frame);
    }
  }
  input_.erase(0, input_.size() - rest.size());
}

void ReconnectingClient::on_connack(const mqtt::Frame& frame) {
  const std::optional<mqtt::Connack> connack = mqtt::decode_connack(frame, version);
  if (!connack) throw LinkFailure("the far end sent a malformed CONNACK");
  if (connack->reason == mqtt::Reason::unsupported_protocol_version && may_fall_back)
    version = mqtt::Version::v311;
  if (connack->reason != mqtt::Reason::success) {
    throw LinkFailure(describe_refusal("the far end refused the connection", connack->reason,
                                       connack->properties));
  }
  connack_properties_ = connack->properties;
  is_open_ = true;
  owner_.on_connack(*connack);
}

void ReconnectingClient::keep_alive(Instant now) {
  if (!is_open_) {
    if (now - dialled_ > kConnectTime) throw LinkFailure("the far end did not answer in time");
    return;
  }
  if (now - last_heard_ > kLongestSilence) throw LinkFailure("the far end has gone silent");
  if (unsent() > kMostUnsent) throw LinkFailure("the far end does not read");
  const std::uint32_t seconds = std::clamp<std::uint32_t>(
      limit(mqtt::PropertyId::server_keep_alive, kKeepAliveSeconds), 1, kKeepAliveSeconds);
  if (now - last_ping_ < std::chrono::milliseconds(500) * seconds) return;
  last_ping_ = now;
  send(mqtt::kPingreq);
}

// The jitter keeps the sites that lost one hub from all coming back at once.
void ReconnectingClient::fail(Instant now, const std::string& reason) {
  if (is_open_ && now - dialled_ >= kStableAfter) backoff_ = {};
  backoff_ = std::clamp(2 * backoff_, kLeastBackoff, kMostBackoff);
  next_attempt_ = now + backoff_ * std::uniform_int_distribution(50, 100)(jitter_) / 100;
  disconnect({});
  owner_.on_failure(reason);
}

std::unique_ptr<LinkConnection> ReconnectingClient::disconnect(Bytes last_packet) {
  std::unique_ptr<LinkConnection> connection = std::move(connection_);
  input_ = std::string();
  if (!std::exchange(is_open_, false)) return nullptr;
  connection->send(last_packet);
  return connection;
}

void ReconnectingClient::flush() {
  if (connection_ != nullptr) connection_->flush();
}

pollfd ReconnectingClient::poll_entry() const {
  return connection_ != nullptr ? connection_->poll_entry(is_reading_) : pollfd{-1, 0, 0};
}

std::uint32_t ReconnectingClient::limit(mqtt::PropertyId id, std::uint32_t otherwise) const {
  const mqtt::Property property = mqtt::find_property(connack_properties_, id);
  return property.encoded.empty() ? otherwise : property.number;
}

}  // namespace switchyard::links
