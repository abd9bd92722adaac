// What the generator needs of a wire protocol. It does no I/O. One thread.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "bench/load/checker.h"
#include "bench/workload/options.h"

namespace switchyard::bench {

inline constexpr std::chrono::seconds kKeepAlive{600};
inline constexpr std::uint16_t kMaxPacketId = 65535;

// The packet identifier of a client's request with this number, counting from 0.
constexpr std::uint16_t packet_id_of(std::uint64_t request) {
  return static_cast<std::uint16_t>(request % kMaxPacketId + 1);
}

// Where acknowledgements are messages, this letter ends the subject that a publisher gets them on.
constexpr char inbox_of(std::size_t publisher) { return static_cast<char>('a' + publisher); }

// What the broker has told one client.
struct Session {
  mqtt::Version version = mqtt::Version::v311;
  bool accepted = false;
  bool was_present = false;
  bool is_leaving = false;
  std::uint16_t receive_maximum = kMaxPacketId;
  std::chrono::seconds keep_alive = kKeepAlive;
  std::uint64_t subscribes_answered = 0;  // With the requests to unsubscribe.
  std::uint64_t publishes_received = 0;   // By a PUBREC.
  std::uint64_t publishes_answered = 0;
};

struct Login {
  std::size_t client = 0;
  std::string client_id;
  bool is_persistent = false;
};

// One encoded message, and where its changing parts are.
struct MessageTemplate {
  std::string bytes;
  std::size_t topic_at = 0;
  std::size_t payload_at = 0;
  std::optional<std::size_t> packet_id_at;
  std::optional<std::size_t> inbox_at;  // One byte, for the publisher's `inbox_of`.
};

class Protocol {
 public:
  virtual ~Protocol() = default;

  virtual TopicSyntax syntax() const = 0;
  virtual std::string greeting(const Login& login) const = 0;
  // A client's request with this number. Empty when the protocol needs none.
  virtual std::string subscribe(std::uint64_t request,
                                std::span<const std::string> filters) const = 0;
  virtual MessageTemplate message(Bytes topic) const = 0;
  // These two are only for a protocol with retained messages.
  virtual std::string unsubscribe(std::uint64_t /*request*/, Bytes /*filter*/) const { return {}; }
  virtual std::string removal(Bytes /*topic*/) const { return {}; }
  // Either may be empty.
  virtual Bytes ping() const = 0;
  virtual Bytes farewell() const = 0;

  // Takes the whole packets from the front of `bytes`, and appends their answers to `reply`.
  virtual Result<> read(Bytes& bytes, Session& session, Checker& checker, std::string& reply) = 0;
};

using ProtocolResult = Result<std::unique_ptr<Protocol>>;

// Each refuses a workload that its protocol cannot carry.
ProtocolResult make_mqtt_protocol(const Workload& workload, const Options& options);
ProtocolResult make_nats_protocol(const Workload& workload, const Options& options);
ProtocolResult make_relay_protocol(const Workload& workload);

}  // namespace switchyard::bench
