// An endpoint that is a persistent MQTT session, with the local broker or with a bridge's. The QoS
// 2 state of both directions is stored, so it stays exactly-once across a crash. The links' thread
// only.
#pragma once

#include "control/links/endpoints/bridge_retained_sync.h"
#include "control/links/endpoints/echo_filter.h"
#include "control/links/endpoints/endpoint.h"
#include "control/links/endpoints/session_filters.h"

namespace switchyard::links {

class MqttEndpoint final : public LinkEndpoint, private ReconnectingClient::Owner {
 public:
  // The local endpoint, which serves this broker's own clients.
  explicit MqttEndpoint(Site& site);
  MqttEndpoint(Site& site, std::shared_ptr<const Link> bridge);

  void poll() override;
  void flush() override { client_.flush(); }
  pollfd poll_entry() const override { return client_.poll_entry(); }
  void follow_routing() override;
  std::unique_ptr<LinkConnection> close(bool is_deleted) override;

  std::size_t largest_message() const override { return largest_message_; }
  bool exports_retained(Bytes topic) const override;
  bool imports_retained(Bytes topic) const override;
  std::uint64_t sync_token() const override { return retained_ ? retained_->token() : id(); }
  Number retained_delivered() const override { return retained_ ? retained_->delivered() : 0; }

 private:
  // A retained message with a version, in flight.
  struct InFlightValue {
    std::string topic;
    ValueVersion version;
    std::uint64_t digest;
  };

  std::size_t pending_bytes() const override { return client_.unsent(); }
  bool has_window_for(Number number) const override;
  void transmit(const LinkEnvelope& envelope, Number number, bool is_repeat) override;
  bool pump_retained() override;
  bool is_mqtt() const override { return true; }
  bool has_answered() const override { return is_up(); }

  std::unique_ptr<LinkConnection> open_connection(std::size_t attempt) override;
  void on_connack(const mqtt::Connack& connack) override;
  void on_packet(const mqtt::Frame& frame) override;
  void on_failure(const std::string& reason) override;

  bool may_read();
  void sync_filters();
  bool fits(const mqtt::Publish& message) const;
  void end_value(Number number, bool is_taken);
  void on_bridge_publish(mqtt::Publish message);
  void on_publish(const mqtt::Frame& frame);
  void on_ack(mqtt::PacketType type, const mqtt::Ack& ack);
  void reply(mqtt::PacketType type, std::uint16_t packet_id);

  const std::shared_ptr<const Link> bridge_;  // Null for the local endpoint.
  ReconnectingClient client_;
  SessionFilters filters_;
  std::map<std::string, std::string> unreleased_;  // By the bytes of their packet ids.
  EchoFilter echo_filter_;
  std::optional<BridgeRetainedSync> retained_;
  std::map<Number, InFlightValue> in_flight_values_;
  std::size_t largest_message_ = kLargestMessage;
  // From the broker's CONNACK.
  std::size_t largest_packet_ = 0;
  mqtt::Qos highest_qos_ = mqtt::Qos::exactly_once;
  bool can_retain_ = true;

  std::pair<std::size_t, std::size_t> limits_at_connect_;  // Local: packet size and levels.
  Instant next_retry_;
  std::size_t window_ = 0;
  Number last_at_qos2_ = 0;   // Of those that this connection has sent.
  std::string filter_error_;  // Kept until the endpoint is up.
  std::string retry_reason_;  // Why a message must go again later.
};

}  // namespace switchyard::links
