// Brings the connections of persistent sessions to rest, so that nothing on them is unacknowledged
// in either direction. Then each moves to its partition's next leader, which its client does not
// notice, or is closed without a message being sent twice. One shard's thread only.
#pragma once

#include "dataplane/delivery/module.h"
#include "dataplane/ownership/relays.h"

namespace switchyard::cluster {

class Handovers {
 public:
  // A connection that is not at rest by then is closed, and its client resumes as after a crash.
  static constexpr Duration kPatience = std::chrono::milliseconds(300);

  Handovers(Runtime& runtime, Connections& connections, Sessions& sessions, Ingress& ingress,
            RelayHost& relay_host, Relays& relays)
      : runtime_(runtime), connections_(connections), sessions_(sessions), ingress_(ingress),
        relay_host_(relay_host), relays_(relays) {}

  // Both do nothing for a session without a connection.
  void move(Session& session) { begin(session, {}); }
  void close(Session& session, CloseCause cause) { begin(session, cause); }
  bool is_idle(std::uint8_t partition) const { return counts_[partition] == 0; }

  std::size_t advance() { return resting_.empty() ? 0 : step(); }

 private:
  struct Resting {
    SessionId session;
    std::uint8_t partition;
    Instant deadline;
    std::optional<CloseCause> cause;
  };

  void begin(Session& session, std::optional<CloseCause> cause);
  std::size_t step();
  bool finish(Connection& connection, const Resting& resting);
  void move_out(Connection& connection);

  Runtime& runtime_;
  Connections& connections_;
  Sessions& sessions_;
  Ingress& ingress_;
  RelayHost& relay_host_;
  Relays& relays_;
  std::map<ConnectionId, Resting> resting_;
  std::array<std::uint32_t, kSessionPartitions> counts_{};
};

}  // namespace switchyard::cluster
