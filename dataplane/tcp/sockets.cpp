#include "dataplane/tcp/sockets.h"

#include "dataplane/tcp/stack.h"

namespace switchyard::tcp {
namespace {

using io::Event;
using io::Reading;

}  // namespace

void Sockets::open(io::SocketId socket, io::Handle handle) {
  Connection* const found = stack_.connections.find(flow_of(handle));
  SWITCHYARD_ASSERT(found == nullptr || found->user == UserState::awaited);
  Connection& connection = found != nullptr ? *found : stack_.add_connection(flow_of(handle));
  stack_.change(connection, found != nullptr ? connection.state : State::arriving,
                UserState::present);
  connection.socket = socket;
  const auto index = static_cast<std::size_t>(socket);
  if (index >= open_.size()) open_.resize(index + 1);
  open_[index] = &connection;
}

void Sockets::read(io::SocketId socket, Reading reading) {
  Connection& connection = at(socket);
  connection.reading = reading;
  if (reading != Reading::off) notify(connection);
}

std::int64_t Sockets::send(io::SocketId socket, std::span<const iovec> parts) {
  Connection& connection = at(socket);
  TcpSender& sender = connection.sender;
  if (connection.state == State::closed || sender.at.fin != TcpSender::Fin::none)
    return io::Send::kFailed;
  const std::size_t before = sender.queue.size();
  const std::size_t limit =
      connection.state == State::arriving ? 0 : std::max(before, sender.queue_limit(stack_.pool));
  for (const iovec& part : parts) {
    const std::size_t size = std::min(part.iov_len, limit - sender.queue.size());
    if (size != 0) sender.queue.append({static_cast<const char*>(part.iov_base), size});
    connection.awaits_room |= size < part.iov_len;
  }
  stack_.transmitter.transmit(connection);
  return static_cast<std::int64_t>(sender.queue.size() - before);
}

void Sockets::finish_sending(Connection& connection) {
  if (connection.state == State::closed || connection.sender.at.fin != TcpSender::Fin::none) return;
  connection.sender.at.fin = TcpSender::Fin::queued;
  connection.closed_first = !connection.receiver.at.finished;
  stack_.transmitter.schedule(connection);
}

void Sockets::close(Connection& connection) {
  connection.reading = Reading::off;
  connection.left_second = stack_.second();
  stack_.change(connection, connection.state, UserState::gone);
  begin_close(connection);
}

void Sockets::begin_close(Connection& connection) {
  if (connection.state == State::arriving) return;
  if (connection.state == State::closed) return stack_.free_if_done(connection);
  // It is too late to tell the peer of a loss, and it may still need its FIN acknowledged.
  if (connection.state == State::time_wait) return connection.receiver.unread.clear();
  // RFC 1122 4.2.2.13: a reset shows that data was lost.
  if (!connection.receiver.unread.empty() || connection.state == State::syn_sent)
    return stack_.abort(connection);
  if (stack_.counters[Count::closing].get() > stack_.settings.max_closing) {
    stack_.counters[Count::abandoned].add();
    return stack_.abort(connection);
  }
  finish_sending(connection);
  if (!connection.is_timed) stack_.timeouts.restart(connection);
}

bool Sockets::is_drained() {
  bool drained = true;
  stack_.connections.all().for_each(
      [&](const Connection& connection) { drained &= !connection.sender.is_busy(); });
  return drained;
}

void Sockets::abort_all(Device& device) {
  // A device that has stopped sending must not keep the host from going.
  constexpr int kMostFlushes = 100'000;
  int flushes = 0;
  stack_.connections.all().for_each([&](Connection& connection) {
    if (connection.state != State::synchronized ||
        connection.sender.at.fin == TcpSender::Fin::acknowledged) {
      return;
    }
    while (device.claim() == nullptr && flushes++ < kMostFlushes) device.flush();
    stack_.abort(connection);
  });
  while (!device.flush() && flushes < kMostFlushes) ++flushes;
}

void Sockets::announce(Connection& connection, std::uint16_t listener) {
  stack_.change(connection, connection.state, UserState::awaited);
  events_.push_back(
      {.kind = Event::Kind::accepted, .listener = listener, .handle = handle_of(connection.flow)});
}

void Sockets::pass(Connection& connection, Bytes bytes) {
  events_.push_back({.kind = Event::Kind::received, .socket = connection.socket, .bytes = bytes});
  if (connection.reading == Reading::once) connection.reading = Reading::off;
}

void Sockets::notify(Connection& connection) {
  if (connection.user == UserState::present && !std::exchange(connection.has_events, true))
    with_events_.push_back(Slab<Connection>::id_of(connection));
}

void Sockets::report(Connection& connection) {
  Receiver& receiver = connection.receiver;
  const bool is_closed = connection.state == State::closed;
  if (connection.awaits_room &&
      connection.sender.queue.size() <= connection.sender.queue_limit(stack_.pool) / 2) {
    connection.awaits_room = false;
    events_.push_back({.kind = Event::Kind::writable, .socket = connection.socket});
  }
  if (connection.reading != Reading::off && !receiver.unread.empty()) {
    // RFC 9293 3.8.6.2.2: the window opens all at once, and is worth a segment if it was narrow.
    if (receiver.unread.size() >= receiver.at.capacity / 4 && !receiver.at.finished)
      stack_.transmitter.owe_ack(connection, AckDue::now);
    pass(connection, lent_.emplace_back(std::move(receiver.unread)).bytes());
  }
  if (connection.reading != Reading::off && (receiver.at.finished || is_closed) &&
      !std::exchange(connection.told_end, true)) {
    events_.push_back({.kind = Event::Kind::ended, .socket = connection.socket});
  }
}

std::span<const io::Event> Sockets::take_events() {
  for (const Id<Connection> id : with_events_) {
    Connection* const connection = stack_.connections.all().find(id);
    if (connection == nullptr) continue;
    connection->has_events = false;
    if (connection->user == UserState::present && connection->state != State::arriving)
      report(*connection);
  }
  with_events_.clear();
  return events_;
}

void Sockets::forget_events() {
  events_.clear();
  lent_.clear();
}

}  // namespace switchyard::tcp
