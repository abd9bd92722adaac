// A small blocking MQTT 5 client, for the command line. One thread.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "dataplane/base/time.h"
#include "dataplane/io/socket.h"
#include "dataplane/mqtt/client_packets.h"

namespace switchyard {

class Client {
 public:
  struct Identity {
    std::string client_id;  // Empty for one of the broker's choosing.
    std::optional<std::string> username;
    std::optional<std::string> password;
  };
  // Returns false when it wants no more messages.
  using Receive = std::function<bool(const mqtt::Publish&)>;

  static Result<Client> connect(const io::Endpoint& broker, const Identity& identity);

  // Whether MQTT can carry it.
  static Result<> check(const mqtt::Publish& message);
  // Returns once the broker has acknowledged it as its QoS asks.
  Result<> publish(mqtt::Publish message);
  // Gives messages to `receive` until it has had enough, or `patience` passes without one.
  Result<> subscribe(std::span<const std::string> filters, mqtt::Qos qos,
                     std::optional<Duration> patience, const Receive& receive);
  // Returns once the broker has handled all that was sent.
  Result<> disconnect();

 private:
  explicit Client(Descriptor socket) : socket_(std::move(socket)) {}

  Result<> send(Bytes packet);
  Result<> send_ack(mqtt::PacketType type, std::uint16_t packet_id);
  // The frame is valid until the next call. A DISCONNECT is an error, and a deadline gives nothing.
  Result<std::optional<mqtt::Frame>> next_frame(Instant deadline);
  Result<> read_more(Instant deadline);
  Result<mqtt::Frame> expect(mqtt::PacketType type);
  Result<> expect_ack(mqtt::PacketType type);
  Result<bool> take_message(const mqtt::Frame& frame, const Receive& receive);

  Descriptor socket_;
  std::string received_;
  std::size_t consumed_ = 0;
  Duration keep_alive_ = std::chrono::seconds(60);
  Instant last_sent_;
  Instant last_heard_;
};

}  // namespace switchyard
