// Puts PROXY, TLS and WebSocket between a shard and any back end. The shard sees only MQTT's bytes,
// and plain sockets pass straight through. One shard's thread only.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "dataplane/layers/handshake_queue.h"
#include "dataplane/layers/send_batcher.h"
#include "dataplane/layers/shared_layers.h"

namespace switchyard::layers {

class LayeredTransport final : public io::Transport {
 public:
  LayeredTransport(std::unique_ptr<io::Transport> below, SharedLayers& shared, std::size_t shard,
                   const Clock& clock, const HandshakeLimits& limits = {});

  std::span<const io::Event> poll(Duration wait) override;
  void send(std::span<io::Send> sends) override;
  void accept(bool on) override { below_->accept(on); }
  void open(io::SocketId socket, io::Handle handle) override;
  void read(io::SocketId socket, io::Reading reading) override;
  void finish_sending(io::SocketId socket) override;
  void close(io::SocketId socket) override;
  io::Handle detach(io::SocketId socket, std::size_t home) override;
  void discard(io::Handle handle) override;
  bool is_drained() override { return batcher_.is_drained() && below_->is_drained(); }
  std::string peer_of(io::SocketId socket) override;
  std::string certified_name(io::SocketId socket) override;
  io::CertificateReview review_certificate(io::SocketId socket) override;

 private:
  // An event whose bytes are in the workspace, which may still move.
  struct Placed {
    std::size_t event;
    std::size_t begin;
    std::size_t size;
  };

  std::unique_ptr<Channel>& slot(io::SocketId socket) {
    return channels_[static_cast<std::size_t>(socket)];
  }
  // Null when the socket's bytes and events need no work.
  Channel* active(io::SocketId socket) {
    Channel* const channel = slot(socket).get();
    return channel != nullptr && !channel->passes_through ? channel : nullptr;
  }

  void handle(const io::Event& event);
  void receive(io::SocketId socket, Channel& channel, Bytes bytes);
  void unwrap(io::SocketId socket, Channel& channel, Bytes bytes);
  void advance_handshakes();
  void refuse(io::SocketId socket, Channel& channel, framing::LayerFault fault);
  void send_close(Channel& channel);
  void keep_replies(Channel& channel);
  void announce(io::Event event, std::size_t begin);
  void unsettle(io::SocketId socket, Channel& channel);
  void settle_all();
  void settle(io::SocketId socket, Channel& channel);

  const std::unique_ptr<io::Transport> below_;
  SharedLayers& shared_;
  RejectCounters& rejections_;
  const Clock& clock_;
  const Duration handshake_budget_;
  framing::Workspace space_;
  SendBatcher batcher_{*below_, space_};
  HandshakeQueue handshakes_;

  std::vector<std::unique_ptr<Channel>> channels_;
  std::unordered_map<io::Handle, std::uint16_t> accepted_;  // Not yet opened, with their listeners.
  std::vector<io::SocketId> unsettled_;
  std::vector<std::string> hints_;  // For the next events.
  std::vector<io::Event> events_;
  std::vector<Placed> placed_;
};

}  // namespace switchyard::layers
