#include "tests/simulator/network.h"

#include <algorithm>

#include "dataplane/base/assert.h"

namespace switchyard::testing {

using io::Event;

bool SimulatedTransport::has_events() const {
  return (accepting_ && !network_.unaccepted_.empty()) ||
         std::any_of(sockets_.begin(), sockets_.end(), [](const auto& each) {
           return each.second.is_readable() || each.second.is_writable();
         });
}

std::size_t SimulatedTransport::cut(std::size_t size) {
  Random& random = network_.random_;
  if (!network_.splits || size == 0 || random.one_in(2)) return size;
  return random.between(1, random.one_in(3) ? std::min<std::size_t>(size, 4) : size);
}

std::span<const Event> SimulatedTransport::poll(Duration /*wait*/) {
  events_.clear();
  received_.clear();
  if (accepting_ && !network_.unaccepted_.empty()) {
    events_.push_back({.kind = Event::Kind::accepted, .handle = network_.unaccepted_.front()});
    network_.unaccepted_.pop_front();
  }
  for (auto& [id, socket] : sockets_) {
    if (network_.splits && network_.random_.one_in(4)) continue;
    if (socket.is_writable()) {
      socket.awaits_room = false;
      events_.push_back({.kind = Event::Kind::writable, .socket = id});
    }
    for (int count = 0; count < 3 && socket.is_readable(); ++count) receive(id, socket);
    socket.receive_under_way = false;
  }
  return events_;
}

void SimulatedTransport::receive(io::SocketId id, Socket& socket) {
  std::string& waiting = socket.wire->to_broker;
  if (waiting.empty()) {
    socket.ended = true;
    return events_.push_back({.kind = Event::Kind::ended, .socket = id});
  }
  const std::size_t size = cut(std::min(waiting.size(), 64 * kKiB));
  const std::vector<char>& bytes = received_.emplace_back(waiting.data(), waiting.data() + size);
  waiting.erase(0, size);
  events_.push_back({.kind = Event::Kind::received, .socket = id, .bytes = {bytes.data(), size}});
  if (socket.reading == io::Reading::once) socket.reading = io::Reading::off;
}

void SimulatedTransport::send(std::span<io::Send> sends) {
  for (io::Send& each : sends) {
    Socket& socket = sockets_.at(each.socket);
    Wire& wire = *socket.wire;
    SWITCHYARD_ASSERT(each.size != 0 && !socket.awaits_room && !wire.broker_finished);
    if (wire.client_closed) {
      each.sent = io::Send::kFailed;
      continue;
    }
    std::size_t left =
        std::min(each.size, wire.window_bytes - std::min(wire.window_bytes, wire.to_client.size()));
    if (network_.random_.one_in(4)) left = cut(left);
    each.sent = static_cast<std::int64_t>(left);
    socket.awaits_room = left < each.size;
    for (const iovec& part : each.parts) {
      const std::size_t size = std::min(left, part.iov_len);
      wire.to_client.append(static_cast<const char*>(part.iov_base), size);
      left -= size;
    }
  }
}

void SimulatedTransport::open(io::SocketId id, io::Handle handle) {
  Wire* const wire = network_.wires_.at(static_cast<std::size_t>(handle)).get();
  SWITCHYARD_ASSERT(sockets_.try_emplace(id, Socket{handle, wire}).second);
}

void SimulatedTransport::read(io::SocketId id, io::Reading reading) {
  Socket& socket = sockets_.at(id);
  socket.receive_under_way = socket.reading == io::Reading::on;
  socket.reading = reading;
}

void SimulatedTransport::close(io::SocketId id) {
  discard(sockets_.at(id).handle);
  sockets_.erase(id);
}

io::Handle SimulatedTransport::detach(io::SocketId id, std::size_t /*home*/) {
  const Socket socket = sockets_.at(id);
  SWITCHYARD_ASSERT(socket.reading == io::Reading::off && !socket.receive_under_way &&
                    !socket.awaits_room);
  sockets_.erase(id);
  return socket.handle;
}

void SimulatedTransport::discard(io::Handle handle) {
  Wire& wire = *network_.wires_.at(static_cast<std::size_t>(handle));
  wire.broker_finished = wire.broker_closed = true;
}

}  // namespace switchyard::testing
