// One simulated client's MQTT 5 connection. Once it is open no call waits, so that one thread can
// drive a fleet and stop at once, whatever the broker does. One thread.
#pragma once

#include <functional>

#include "dataplane/api/client.h"

namespace switchyard::demo {

class MqttConnection {
 public:
  using Receive = std::function<void(const mqtt::Publish&)>;

  // What is sent before the broker's answer waits for it. A refusal or a failure closes the
  // connection.
  void open(const io::Endpoint& broker, const Client::Identity& identity, bool keeps_session);
  // Without a DISCONNECT, as when the network fails.
  void drop() { *this = MqttConnection(); }
  void disconnect();

  int descriptor() const { return socket_.get(); }
  bool is_open() const { return static_cast<bool>(socket_); }
  bool is_subscribed() const { return is_subscribed_; }

  // The message is left out while the broker does not read.
  void publish(mqtt::Publish message);
  void subscribe(Bytes filter, mqtt::Qos qos);
  void acknowledge(std::uint16_t packet_id, mqtt::Reason reason);

  void read(const Receive& receive);
  void flush();

 private:
  static constexpr std::size_t kMostUnsent = 64 * kKiB;

  std::uint16_t next_packet_id();
  // Returns whether the connection goes on.
  bool handle(const mqtt::Frame& frame, const Receive& receive);

  Descriptor socket_;
  std::string received_;
  std::string unsent_;
  std::uint16_t packet_id_ = 0;
  bool is_admitted_ = false;
  bool is_subscribed_ = false;
};

}  // namespace switchyard::demo
