#include "tests/simulator/host.h"

namespace switchyard::testing {

tcp::Settings settings_of(Ethernet::Side side) {
  const bool serves = side == Ethernet::server;
  tcp::Settings settings{.attachment = {{serves ? kServerAddress : kClientAddress, 24}},
                         .key = {side},
                         .hash_seed = 0x1234'5678'9ABC'DEF0};
  if (serves) settings.listeners = {{kServerPort}};
  return settings;
}

Instant moment_before_wrap(const tcp::Settings& settings, tcp::Flow flow, std::uint32_t margin) {
  const Instant base{std::chrono::hours(1)};
  const tcp::Sequence initial = tcp::Secrets(settings.key).initial_sequence(flow, base);
  return base + std::chrono::microseconds(4) * (tcp::Sequence{} - margin - initial);
}

Host::Host(Ethernet::Queue& device, tcp::Settings settings, const Clock& clock, Duration skew)
    : stack(device, std::move(settings), counters, clock.now() + skew), device_(device),
      clock_(clock), skew_(skew) {
  stack.handshakes.accept(true);
}

std::span<const io::Event> Host::turn() {
  device_.release(kept_);
  kept_.clear();
  stack.begin_turn(clock_.now() + skew_);
  std::array<tcp::Frame, 32> frames;
  for (const tcp::Frame& frame : std::span(frames).first(device_.receive(frames))) {
    kept_.push_back(frame.buffer);
    tcp::Packet packet;
    std::optional<tcp::Drop> reason = tcp::parse(frame.bytes, frame.verified, packet);
    if (!reason) reason = stack.interface.filter(packet);
    if (reason) {
      counters[*reason].add();
    } else {
      stack.receive(packet);
    }
  }
  return stack.take_events();
}

Instant Host::next_turn() const {
  if (!kept_.empty()) return clock_.now();
  return std::min(device_.next_event(), stack.now - skew_ + stack.longest_wait());
}

void Host::connect(io::SocketId socket, tcp::Flow flow) {
  stack.handshakes.connect(flow);
  stack.sockets.open(socket, tcp::handle_of(flow));
}

std::int64_t Host::send(io::SocketId socket, Bytes bytes) {
  const iovec part{const_cast<char*>(bytes.data()), bytes.size()};
  return stack.sockets.send(socket, {&part, 1});
}

void Host::abort(io::SocketId socket) {
  stack.abort(stack.sockets.at(socket));
  stack.sockets.close(stack.sockets.at(socket));
}

}  // namespace switchyard::testing
