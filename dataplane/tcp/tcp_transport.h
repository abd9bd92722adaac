// A shard's transport over one queue of an Ethernet device. That shard's thread only.
#pragma once

#include <bitset>

#include "dataplane/tcp/steering.h"

namespace switchyard::tcp {

class TcpTransport final : public io::Transport {
 public:
  // Destroy it only after every shard has stopped.
  TcpTransport(SharedState& shared, std::uint16_t shard, Device& device, const Clock& clock);
  ~TcpTransport() override { stack_.sockets.abort_all(device_); }

  // A device cannot wake a thread, so this never waits: its caller must come back soon, and at the
  // latest after `longest_wait`.
  std::span<const io::Event> poll(Duration wait) override;
  Duration longest_wait() const { return is_busy_ ? Duration::zero() : stack_.longest_wait(); }
  // When a packet last came for this shard, or through it.
  Instant last_heard() const { return last_heard_; }
  std::size_t forwards() { return steering_.forwards(); }

  void send(std::span<io::Send> sends) override;
  void accept(bool on) override { stack_.handshakes.accept(on); }
  void open(io::SocketId socket, io::Handle handle) override {
    stack_.sockets.open(socket, handle);
  }
  void read(io::SocketId socket, io::Reading reading) override {
    stack_.sockets.read(socket, reading);
  }
  void finish_sending(io::SocketId socket) override {
    stack_.sockets.finish_sending(stack_.sockets.at(socket));
  }
  void close(io::SocketId socket) override { stack_.sockets.close(stack_.sockets.at(socket)); }
  io::Handle detach(io::SocketId socket, std::size_t home) override;
  void discard(io::Handle handle) override {
    stack_.sockets.close(*stack_.connections.find(flow_of(handle)));
  }
  bool is_drained() override { return stack_.sockets.is_drained(); }
  std::string peer_of(io::SocketId socket) override;

 private:
  static constexpr std::size_t kBurst = 32;

  std::size_t receive_burst();
  void drop(const Frame& frame, Drop reason);

  Device& device_;
  const Clock& clock_;
  Stack stack_;
  Steering steering_;
  bool is_busy_ = false;
  Instant last_heard_;
  std::bitset<static_cast<std::size_t>(Drop::count)> hinted_;
  std::array<Frame, kBurst> frames_;
  std::array<Packet, kBurst> packets_;
};

}  // namespace switchyard::tcp
