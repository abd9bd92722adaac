// The user's side of the connections: the calls of io::Transport, and the events that answer them.
// One shard's thread only.
#pragma once

#include <vector>

#include "dataplane/base/slab.h"
#include "dataplane/tcp/connection.h"

namespace switchyard::tcp {

class Stack;

// A handle is the flow. So it is never a small number, and means the same on every shard.
inline io::Handle handle_of(Flow flow) {
  return io::Handle{static_cast<std::int64_t>(flow.packed())};
}
inline bool is_flow(io::Handle handle) { return static_cast<std::uint64_t>(handle) >> 32 != 0; }
inline Flow flow_of(io::Handle handle) { return Flow::unpack(static_cast<std::uint64_t>(handle)); }

class Sockets {
 public:
  explicit Sockets(Stack& stack) : stack_(stack) {}

  Connection& at(io::SocketId socket) { return *open_[static_cast<std::size_t>(socket)]; }

  // A handle from another shard may be opened before its state has arrived.
  void open(io::SocketId socket, io::Handle handle);
  void read(io::SocketId socket, io::Reading reading);
  // Returns how many bytes were taken, or io::Send::kFailed.
  std::int64_t send(io::SocketId socket, std::span<const iovec> parts);
  void finish_sending(Connection& connection);
  // What was sent is still delivered. The connection is open, or only has a handle.
  void close(Connection& connection);
  // Whether peers have acknowledged all that was sent. It visits every connection.
  bool is_drained();
  // For when the host goes: resets each connection whose peer has not been told of an end.
  void abort_all(Device& device);

  // For the other duties.
  void announce(Connection& connection, std::uint16_t listener);
  void pass(Connection& connection, Bytes bytes);
  // Call when a connection may have unread bytes, room or an end to report.
  void notify(Connection& connection);
  void hint(Bytes text) { events_.push_back({.kind = io::Event::Kind::hint, .bytes = text}); }
  // Carries out a close, now or once the connection's state has arrived.
  void begin_close(Connection& connection);

  bool has_events() const { return !with_events_.empty(); }
  std::span<const io::Event> take_events();
  void forget_events();

 private:
  void report(Connection& connection);

  Stack& stack_;
  std::vector<Connection*> open_;
  std::vector<Id<Connection>> with_events_;
  std::vector<io::Event> events_;
  std::vector<Buffer> lent_;  // The bytes of events that did not come straight from a frame.
};

}  // namespace switchyard::tcp
