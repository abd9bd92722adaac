#include "dataplane/tcp/tcp_transport.h"

#include <fmt/core.h>

namespace switchyard::tcp {
namespace {

// For the drops that show a mistake in the set-up.
Bytes hint_for(Drop reason, const Frame& frame) {
  if (reason == Drop::unfinished_checksum) {
    return "a frame came with an unfinished checksum: on the other end of a virtual link, run "
           "ethtool -K INTERFACE tx off";
  }
  if (reason == Drop::cut_short && frame.bytes.size() > Device::kLargestFrame) {
    return "a large frame came cut short: run ethtool -K INTERFACE tx off on the other end of a "
           "virtual link, or ethtool -K INTERFACE gro off lro off on this one";
  }
  if (reason == Drop::address_conflict) return "another host claims the address in --dpdk-address";
  return {};
}

}  // namespace

TcpTransport::TcpTransport(SharedState& shared, std::uint16_t shard, Device& device,
                           const Clock& clock)
    : device_(device), clock_(clock),
      stack_(device, shared.settings, shared.counters(shard), clock.now()),
      steering_(shared, shard, stack_, device), last_heard_(stack_.now) {
  if (shard == 0) stack_.interface.announce(stack_.now);
}

std::span<const io::Event> TcpTransport::poll(Duration /*wait*/) {
  steering_.release_frames();
  stack_.begin_turn(clock_.now());
  device_.flush();
  std::size_t work = steering_.drain();
  for (std::size_t burst = 0; burst < Steering::kFramesATurn / kBurst; ++burst) {
    const std::size_t count = receive_burst();
    work += count;
    if (count < kBurst) break;
  }
  device_.flush();
  steering_.flush();
  is_busy_ = work != 0;
  if (work != 0) last_heard_ = stack_.now;
  return stack_.take_events();
}

// Each pass prefetches what the next will read, since among a fleet's connections each is cold.
std::size_t TcpTransport::receive_burst() {
  const std::size_t received = device_.receive(frames_);
  if (received == 0) return 0;
  stack_.counters[Count::frames_received].add(received);
  std::size_t count = 0;
  for (const Frame frame : std::span(frames_).first(received)) {
    Packet& packet = packets_[count];
    std::optional<Drop> reason = parse(frame.bytes, frame.verified, packet);
    if (!reason) reason = stack_.interface.filter(packet);
    if (reason) {
      drop(frame, *reason);
    } else {
      stack_.connections.prefetch_entry(packet.flow());
      frames_[count++] = frame;
    }
  }
  for (std::size_t at = 1; at < count; ++at)
    stack_.connections.prefetch_object(packets_[at].flow());
  for (std::size_t at = 0; at < count; ++at) steering_.receive(packets_[at], frames_[at]);
  return received;
}

void TcpTransport::drop(const Frame& frame, Drop reason) {
  stack_.counters[reason].add();
  const auto index = static_cast<std::size_t>(reason);
  if (const Bytes hint = hint_for(reason, frame); !hint.empty() && !hinted_[index]) {
    hinted_[index] = true;
    stack_.sockets.hint(hint);
  }
  steering_.discard(frame);
}

void TcpTransport::send(std::span<io::Send> sends) {
  for (io::Send& each : sends) each.sent = stack_.sockets.send(each.socket, each.parts);
  device_.flush();
}

io::Handle TcpTransport::detach(io::SocketId socket, std::size_t home) {
  Connection& connection = stack_.sockets.at(socket);
  steering_.move(connection, static_cast<std::uint16_t>(home));
  return handle_of(connection.flow);
}

std::string TcpTransport::peer_of(io::SocketId socket) {
  const Flow flow = stack_.sockets.at(socket).flow;
  return fmt::format("{}:{}", flow.peer.text(), flow.peer_port);
}

}  // namespace switchyard::tcp
