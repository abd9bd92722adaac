// The life of a connection, from accept or handover to close. One shard's thread only.
#pragma once

#include <span>
#include <vector>

#include "dataplane/session/causes.h"
#include "dataplane/shard/records.h"

namespace switchyard {

class Shard;

using ConnectionId = Id<Connection>;

inline ConnectionId id_of(const Connection& connection) {
  return Slab<Connection>::id_of(connection);
}
inline io::SocketId socket_of(const Connection& connection) {
  return io::SocketId{id_of(connection).index};
}

class Connections {
 public:
  // How many connections past the limit are kept long enough to be told why they are refused.
  static constexpr std::size_t kSpare = 32;

  explicit Connections(Shard& shard);

  Slab<Connection>& all() { return slab_; }

  std::size_t handle(std::span<const io::Event> events);
  void receive(const record::Handover& handover, Bytes bytes);
  void hand_over(Connection& connection, ShardIndex home, Bytes bytes);

  // Those to other nodes do not count against the limit. Closing one is safe at any point in a
  // turn.
  Connection& open_trunk(io::Handle handle);
  void close_trunk(Connection& trunk);

  // Safe at any point in a turn: it tells the client, and leaves the rest to `finish_ending`.
  void close(Connection& connection, CloseCause cause, const char* detail = "");
  std::size_t finish_ending();
  // Closes a lingering connection if nothing is left to send or to wait for.
  void linger(Connection& connection);
  std::size_t free_closed();

  // Reads from a connection only while what it sends can be kept within bounds.
  void update_reading(Connection& connection);
  void update_timer(Connection& connection);
  void on_timer(std::uint32_t index);
  void resume_accepting();

 private:
  void accept(const io::Event& event);
  Connection& open(io::Handle handle, Arrival arrival);
  void log_close(Connection& connection, CloseCause cause, const char* detail);
  void release(Connection& connection);
  void retire(Connection& connection);
  Instant keep_alive_deadline(const Connection& connection) const;
  Instant hold_deadline(const Connection& connection) const;

  Shard& shard_;
  Slab<Connection> slab_;
  std::vector<Connection*> ending_;
  std::vector<Connection*> closed_;
  Timer accept_timer_;
};

}  // namespace switchyard
