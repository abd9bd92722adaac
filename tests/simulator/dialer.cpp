#include "tests/simulator/dialer.h"

#include <algorithm>

namespace switchyard::testing {
namespace {

// Longer than any frame lives, and far shorter than the broker's TIME-WAIT.
constexpr Duration kPortRest = std::chrono::seconds(2);

tcp::Flow flow_from(std::uint16_t port) { return {kServerAddress, kServerPort, port}; }

}  // namespace

bool Dialer::Call::has_work() const {
  const bool ends = wire->client_closed || (wire->client_finished && !has_finished);
  return can_write() || is_reading != has_space() || wire->client_reset ||
         (ends && wire->to_broker.empty());
}

bool Dialer::step() {
  if (clock_.now() < host_.next_turn() && !network_.has_unaccepted() &&
      std::none_of(calls_.begin(), calls_.end(), [](auto& each) { return each.second.has_work(); }))
    return false;
  for (const io::Event& event : host_.turn()) {
    Call& call = calls_.at(event.socket);
    if (event.kind == io::Event::Kind::received) call.wire->to_client += event.bytes;
    if (event.kind == io::Event::Kind::writable) call.awaits_room = false;
    if (event.kind == io::Event::Kind::ended) call.wire->broker_finished = true;
  }
  while (network_.has_unaccepted()) dial(network_.accept());
  for (auto each = calls_.begin(); each != calls_.end();) {
    if (serve(each->first, each->second)) {
      ++each;
    } else {
      closed_ports_.emplace_back(clock_.now(), static_cast<std::uint16_t>(each->first));
      each = calls_.erase(each);
    }
  }
  return true;
}

void Dialer::dial(std::shared_ptr<Wire> wire) {
  const std::uint16_t port = choose_port();
  host_.connect(io::SocketId{port}, flow_from(port));
  calls_.emplace(io::SocketId{port}, Call{std::move(wire)});
}

// Ports are used again, so that a new connection meets what the broker has left of an old one.
std::uint16_t Dialer::choose_port() {
  while (!closed_ports_.empty() && closed_ports_.front().first + kPortRest < clock_.now()) {
    const std::uint16_t port = closed_ports_.front().second;
    closed_ports_.pop_front();
    if (host_.stack.connections.find(flow_from(port)) == nullptr) return port;
  }
  return next_port_++;
}

bool Dialer::serve(io::SocketId socket, Call& call) {
  Wire& wire = *call.wire;
  tcp::Sockets& sockets = host_.stack.sockets;
  if (call.can_write()) {
    const std::int64_t sent = host_.send(socket, wire.to_broker);
    wire.to_broker.erase(0, sent == io::Send::kFailed ? std::string::npos : sent);
    call.awaits_room = !wire.to_broker.empty();
  }
  if (call.is_reading != call.has_space()) {
    call.is_reading = call.has_space();
    sockets.read(socket, call.is_reading ? io::Reading::on : io::Reading::off);
  }
  if (wire.client_reset) return host_.abort(socket), false;
  if (!wire.to_broker.empty()) return true;
  if (wire.client_closed) return sockets.close(sockets.at(socket)), false;
  if (wire.client_finished && !std::exchange(call.has_finished, true))
    sockets.finish_sending(sockets.at(socket));
  return true;
}

}  // namespace switchyard::testing
