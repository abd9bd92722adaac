// An MQTT client's connection that keeps itself up: it dials, pings, and dials again with backoff.
// The links' thread only.
#pragma once

#include <memory>
#include <random>

#include "control/links/connection/connection.h"
#include "dataplane/base/time.h"
#include "dataplane/mqtt/client_packets.h"
#include "dataplane/mqtt/publish.h"

namespace switchyard::links {

class ReconnectingClient {
 public:
  static constexpr std::uint16_t kKeepAliveSeconds = 20;

  // Each of the first three may throw a LinkFailure.
  class Owner {
   public:
    virtual ~Owner() = default;
    // Returns a connection with its CONNECT already queued.
    virtual std::unique_ptr<LinkConnection> open_connection(std::size_t attempt) = 0;
    virtual void on_connack(const mqtt::Connack& connack) = 0;
    virtual void on_packet(const mqtt::Frame& frame) = 0;
    virtual void on_failure(const std::string& reason) = 0;
  };

  ReconnectingClient(Owner& owner, mqtt::Version first_version, std::uint64_t seed)
      : version(first_version), owner_(owner), jitter_(seed) {}

  bool is_open() const { return is_open_; }
  void poll(Instant now, bool is_reading);
  void fail(Instant now, const std::string& reason);
  // Queues `last_packet`, and returns the connection to be flushed, or null if it was not open.
  std::unique_ptr<LinkConnection> disconnect(Bytes last_packet);

  // These three need an open connection.
  void send(Bytes packet) { connection_->send(packet); }
  void publish(const mqtt::Publish& message) {
    mqtt::put_publish(connection_->extend(mqtt::encoded_size(message, version)), message, version);
  }
  std::size_t unsent() const { return connection_->unsent(); }
  void flush();
  pollfd poll_entry() const;

  // From the far end's CONNACK.
  std::uint32_t limit(mqtt::PropertyId id, std::uint32_t otherwise) const;

  mqtt::Version version;
  bool may_fall_back = false;  // To MQTT 3.1.1, when the far end refuses 5.

 private:
  void read(Instant now);
  void on_connack(const mqtt::Frame& frame);
  void keep_alive(Instant now);

  Owner& owner_;
  std::unique_ptr<LinkConnection> connection_;
  std::string input_;
  std::string connack_properties_;
  bool is_open_ = false;
  bool is_reading_ = true;
  std::size_t attempts_ = 0;
  Duration backoff_{};
  Instant next_attempt_;
  Instant dialled_;
  Instant last_heard_;
  Instant last_ping_;
  std::minstd_rand jitter_;
};

// "`what`: the reason's name, and its string".
std::string describe_refusal(const char* what, mqtt::Reason reason, Bytes properties);

}  // namespace switchyard::links
