// One transport made of two: our own TCP, and the kernel's for the other listeners and for
// sleeping. One shard's thread only.
#pragma once

#include <memory>
#include <vector>

#include "dataplane/tcp/tcp_transport.h"

namespace switchyard {

class MixedTransport final : public io::Transport {
 public:
  // A kernel connection whose descriptor is `descriptor_limit` or more is closed, since the limit
  // on connections no longer keeps descriptors for the control plane.
  MixedTransport(std::unique_ptr<tcp::Device> device, tcp::SharedState& shared, std::uint16_t shard,
                 std::unique_ptr<io::Transport> kernel, std::size_t kernel_listeners,
                 std::int64_t descriptor_limit, const Clock& clock);

  std::span<const io::Event> poll(Duration wait) override;
  void send(std::span<io::Send> sends) override;
  void accept(bool on) override;
  void open(io::SocketId socket, io::Handle handle) override;
  void read(io::SocketId socket, io::Reading reading) override {
    side_of(socket).read(socket, reading);
  }
  void finish_sending(io::SocketId socket) override { side_of(socket).finish_sending(socket); }
  void close(io::SocketId socket) override { side_of(socket).close(socket); }
  io::Handle detach(io::SocketId socket, std::size_t home) override {
    return side_of(socket).detach(socket, home);
  }
  void discard(io::Handle handle) override { side_of(handle).discard(handle); }
  bool is_drained() override { return bypass_.is_drained(); }
  std::string peer_of(io::SocketId socket) override { return side_of(socket).peer_of(socket); }

 private:
  bool is_kernels(io::SocketId socket) const {
    return is_kernels_[static_cast<std::size_t>(socket)];
  }
  io::Transport& side_of(io::SocketId socket) { return is_kernels(socket) ? *kernel_ : bypass_; }
  io::Transport& side_of(io::Handle handle) { return tcp::is_flow(handle) ? bypass_ : *kernel_; }
  Duration nap() const;

  const std::unique_ptr<tcp::Device> device_;
  tcp::TcpTransport bypass_;
  const std::unique_ptr<io::Transport> kernel_;
  const bool kernel_listens_;
  const std::int64_t descriptor_limit_;
  const Clock& clock_;
  std::vector<bool> is_kernels_;
  std::vector<io::Event> events_;
};

}  // namespace switchyard
