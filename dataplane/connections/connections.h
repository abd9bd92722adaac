// Accepts connections, hands them to other shards, times them out and closes them. One shard's
// thread only.
#pragma once

#include <span>
#include <vector>

#include "dataplane/connections/fwd.h"
#include "dataplane/connections/protocol.h"
#include "dataplane/runtime/records.h"
#include "dataplane/session/session.h"

#include "dataplane/connections/relayed_sockets.h"

namespace switchyard {

namespace record {

// Then all that the connection has sent, starting with its first packet.
struct Handover {
  static constexpr Kind kKind = Kind::handover;
  io::Handle handle;
  Arrival arrival;
};

}  // namespace record

class Connections {
 public:
  // How many connections past the limit are kept long enough to be told why they are refused.
  static constexpr std::size_t kSpare = 32;

  Connections(Runtime& runtime, io::Transport& transport, Sender& sender)
      : runtime_(runtime), transport_(transport), sender_(sender) {}

  void set_protocol(ProtocolKind kind, Protocol& protocol) {
    protocols_[static_cast<std::size_t>(kind)] = &protocol;
  }
  Protocol& protocol_of(const Connection& connection) const {
    return *protocols_[static_cast<std::size_t>(connection.arrival.rules.protocol)];
  }
  bool has_clients() const { return slab_.size() > peers_; }

  Slab<Connection>& all() { return slab_; }

  std::size_t handle(std::span<const io::Event> events);
  void receive(const record::Handover& handover, Bytes bytes);
  void hand_over(Connection& connection, ShardIndex home, Bytes bytes);

  // Those to other nodes do not count against the limit. Closing one is safe at any point in a
  // turn.
  Connection& open_peer(io::Handle handle);
  void close_peer(Connection& peer);

  // One whose socket is on another node, which counts it against its limit.
  Connection& open_relayed(Arrival arrival);
  std::string peer_of(const Connection& connection);
  // The user name that its certificate gives, or nothing.
  std::string certified_name(const Connection& connection);

  // Safe at any point in a turn: it tells the client, and leaves the rest to `finish_ending`.
  void close(Connection& connection, CloseCause cause, const char* detail = "");
  // The same, for one that another node has told and counted.
  void end(Connection& connection);
  std::size_t finish_ending();
  // Closes a lingering connection if nothing is left to send or to wait for.
  void linger(Connection& connection);
  std::size_t free_closed();

  // Reads from a connection only while what it sends can be kept within bounds.
  void update_reading(Connection& connection);
  // Call when something that a client's held packets may wait for has changed.
  void resume(Session& session) {
    Connection* const connection = session.open_connection();
    if (connection == nullptr || (connection->held.empty() && !connection->peer_ended)) return;
    if (!std::exchange(connection->resuming, true)) resuming_.push_back(id_of(*connection));
  }
  std::size_t resume_held();
  void update_timer(Connection& connection);
  void on_timer(std::uint32_t index);
  void resume_accepting();
  // Frees it at once, and tells nobody. It has no session.
  void release(Connection& connection);

  RelayedSockets* relayed = nullptr;  // Set by a cluster.

 private:
  void accept(const io::Event& event);
  Connection& open(io::Handle handle, Arrival arrival);
  void log_close(Connection& connection, CloseCause cause, const char* detail);
  void retire(Connection& connection);
  Instant keep_alive_deadline(const Connection& connection) const;
  Instant hold_deadline(const Connection& connection) const;

  Runtime& runtime_;
  io::Transport& transport_;
  Sender& sender_;
  Slab<Connection> slab_;
  std::array<Protocol*, static_cast<std::size_t>(ProtocolKind::count)> protocols_{};
  std::size_t peers_ = 0;
  std::vector<ConnectionId> resuming_;
  std::vector<ConnectionId> replaying_;
  std::vector<Connection*> ending_;
  std::vector<Connection*> closed_;
  Timer accept_timer_;
};

}  // namespace switchyard
