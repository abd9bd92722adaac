// An MQTT client for the simulator. It keeps its session across connections as the standard asks,
// records all that it is sent, and asserts that the broker keeps to the protocol.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dataplane/mqtt/client_packets.h"
#include "tests/simulator/network.h"

namespace switchyard::testing {

struct Letter {
  std::string topic;
  std::string payload;
  int qos = 0;
  bool retain = false;
  std::string properties;
  // The rest is set on those that are received.
  bool duplicate = false;
  std::uint16_t packet_id = 0;
  bool topic_was_aliased = false;

  std::vector<std::uint32_t> numbers(mqtt::PropertyId id) const;
};

struct Answer {
  mqtt::PacketType type;
  std::uint16_t packet_id = 0;
  std::vector<int> reasons;
  std::string properties;
  std::size_t letters_before = 0;  // How many messages had arrived before it.
};

class Client {
 public:
  struct Options {
    std::string id;
    mqtt::Version version = mqtt::Version::v5;
    bool clean_start = true;
    std::string properties;
    std::uint16_t keep_alive_seconds = 0;
    std::optional<Letter> will;
    std::optional<std::string> username;
    std::optional<std::string> password;
  };

  Client(Network& network, Options given) : options(std::move(given)), network_(&network) {}

  // These only write. The simulator must run for anything to happen.
  void open_without_connect();
  // Sends CONNECT, and then again whatever the broker has not acknowledged.
  void connect();
  // The same, to another node. Its last connection may still seem open there.
  void connect(Network& network) {
    network_ = &network;
    connect();
  }
  void send(Bytes bytes) {
    if (!wire_->client_closed) wire_->to_broker += bytes;
  }
  void publish(Letter letter);
  void subscribe(const std::vector<std::string>& filters, std::uint8_t option_bits = 0,
                 Bytes properties = {});
  void unsubscribe(const std::vector<std::string>& filters);
  void acknowledge(const Letter& letter, mqtt::Reason reason = mqtt::Reason::success);
  void disconnect(Bytes packet = mqtt::kNormalDisconnect);
  // Closes without a word. The broker still gets the first `kept_bytes` of what is on its way.
  void drop(std::size_t kept_bytes = SIZE_MAX);

  // Reads and answers what has arrived. False when there was nothing to do.
  bool step();

  Wire& wire() { return *wire_; }
  bool is_connected() const { return wire_ && connack && !wire_->client_closed; }
  std::size_t unacknowledged() const { return unacknowledged_.size(); }
  std::vector<std::string> payloads() const;
  // The reasons in each packet of this type, one after another.
  std::vector<int> reasons(mqtt::PacketType type) const;

  Options options;
  bool reads = true;
  bool acknowledges = true;

  std::optional<mqtt::Reason> connack;
  bool session_present = false;
  std::vector<Letter> letters;  // Without repeats of QoS 2.
  std::vector<Answer> answers;  // Every other packet.

 private:
  struct Outgoing {
    Letter letter;
    bool released = false;
  };

  std::uint16_t next_packet_id();
  void write_publish(const Letter& letter);
  void write_ack(mqtt::PacketType type, std::uint16_t packet_id,
                 mqtt::Reason reason = mqtt::Reason::success);
  void write_filters(mqtt::PacketType type, const std::vector<std::string>& filters,
                     std::uint8_t option_bits, Bytes properties);
  void handle(const mqtt::Frame& frame);
  void handle_publish(const mqtt::Frame& frame);
  void handle_ack(const mqtt::Frame& frame, Answer& answer);
  std::uint32_t own_limit(mqtt::PropertyId id, std::uint32_t otherwise) const;

  Network* network_;
  std::shared_ptr<Wire> wire_;
  std::string unread_;
  std::uint16_t last_packet_id_ = 0;
  std::list<Outgoing> unacknowledged_;
  std::set<std::uint16_t> unreleased_;
  std::set<std::uint16_t> in_window_;
  std::map<std::uint32_t, std::string> aliases_;
};

}  // namespace switchyard::testing
