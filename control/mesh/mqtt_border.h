// A border that is a persistent MQTT session: with this broker, or with the far end of a bridge.
// Both halves of QoS 2 are in the depot, so they stay exactly-once across a crash. The links'
// thread only.
#pragma once

#include "control/mesh/border.h"
#include "control/mesh/definition.h"
#include "control/mesh/echoes.h"
#include "control/mesh/session_filters.h"

namespace switchyard::mesh {

class MqttBorder final : public Border, private Uplink::Owner {
 public:
  // The border to this broker's own clients.
  explicit MqttBorder(Site& site);
  MqttBorder(Site& site, std::shared_ptr<const Link> bridge);

  void tend() override;
  void flush() override { uplink_.flush(); }
  pollfd awaited() const override { return uplink_.awaited(); }
  void follow_routing() override;
  std::unique_ptr<Line> leave(bool is_for_good) override;

 private:
  std::size_t pending_bytes() const override { return uplink_.unsent(); }
  bool has_window_for(Number number) const override;
  void transmit(const Envelope& envelope, Number number, bool is_repeat) override;

  std::unique_ptr<Line> open_line(std::size_t attempt) override;
  void take_connack(const mqtt::Connack& connack) override;
  void take_packet(const mqtt::Frame& frame) override;
  void note_failure(const std::string& reason) override;

  void take_message(const mqtt::Frame& frame);
  void take_acknowledgement(mqtt::PacketType type, const mqtt::Ack& ack);
  void reply(mqtt::PacketType type, std::uint16_t packet_id);

  const std::shared_ptr<const Link> bridge_;  // Null at home.
  Uplink uplink_;
  SessionFilters filters_;
  std::map<std::string, std::string> unreleased_;  // By the bytes of their packet ids.
  Echoes echoes_;
  std::size_t window_ = 0;
  std::string complaint_;     // About a filter, until the border is up.
  std::string postponement_;  // Why a message must go again later.
};

}  // namespace switchyard::mesh
