#include <fmt/format.h>

#include <bit>
#include <optional>
#include <random>

#include "bench/network/network.h"
#include "dataplane/framing/tls_stream.h"
#include "dataplane/framing/websocket_frames.h"

namespace switchyard::bench {
namespace {

constexpr Bytes kHeadEnd = "\r\n\r\n";
constexpr std::size_t kLargestUpgradeResponse = 16 * kKiB;

// The key only has to be sixteen bytes in Base64, since the answer to it is not checked.
std::string upgrade_request(const io::Endpoint& broker) {
  return fmt::format(
      "GET /mqtt HTTP/1.1\r\nHost: {}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
      "Sec-WebSocket-Key: c3dpdGNoeWFyZC1iZW5jaA==\r\nSec-WebSocket-Version: 13\r\n"
      "Sec-WebSocket-Protocol: mqtt{}",
      broker.text(), kHeadEnd);
}

class LayeredNetwork final : public Network, private Receiver {
 public:
  // `context` is null without TLS.
  LayeredNetwork(std::unique_ptr<Network> below, framing::TlsContext::Shared context,
                 const Workload& workload, const Options& options)
      : below_(std::move(below)), context_(std::move(context)),
        upgrade_(workload.uses_websocket ? upgrade_request(options.broker) : ""),
        awaits_line_(options.protocol == "nats"), connections_(workload.clients()),
        tickets_(options.resumes_tls ? workload.clients() : 0) {}

  Result<> connect(std::size_t number) override {
    if (Result<> opened = below_->connect(number); !opened) return opened;
    Connection& connection = connections_[number].emplace();
    connection.awaits_line = awaits_line_;
    if (context_) connection.tls.emplace(context_);
    if (context_ && !tickets_.empty()) connection.tls->offer(tickets_[number]);
    return awaits_line_ ? Result<>() : advance(number, {});
  }

  void close(std::size_t number) override {
    if (context_ && !tickets_.empty()) tickets_[number] = connections_[number]->tls->ticket();
    connections_[number].reset();
    below_->close(number);
  }

  void send(std::size_t number, Bytes bytes) override {
    Connection& connection = *connections_[number];
    if (connection.stage != Stage::open) {
      connection.early.append(bytes);
    } else if (upgrade_.empty()) {
      send_below_frames(number, bytes);
    } else {
      send_frame(number, framing::Opcode::binary, bytes);
    }
  }

  std::size_t poll(Receiver& receiver, Duration patience) override {
    above_ = &receiver;
    return below_->poll(*this, patience);
  }

  std::size_t resumptions() const override { return resumptions_; }

 private:
  enum class Stage { shaking_hands, upgrading, open, failed };

  struct Connection {
    std::optional<framing::TlsStream> tls;
    framing::FrameReader frames{false};
    Stage stage = Stage::shaking_hands;
    bool awaits_line = false;  // A NATS server first sends one in the clear.
    std::string early;         // Given to `send` before it was open.
    std::string unused;        // Or the part of the answer to the upgrade that has come.
  };

  std::size_t on_bytes(std::size_t number, Bytes bytes) override {
    Connection& connection = *connections_[number];
    if (connection.stage == Stage::failed) return bytes.size();
    if (connection.awaits_line && bytes.find('\n') == Bytes::npos) return 0;
    const bool is_line = std::exchange(connection.awaits_line, false);
    if (Result<> advanced = advance(number, is_line ? Bytes() : bytes); !advanced) {
      connection.stage = Stage::failed;
      above_->on_closed(number, advanced.error());
    } else if (!clear_.empty()) {
      connection.unused.assign(clear_.bytes().substr(above_->on_bytes(number, clear_.bytes())));
    }
    return bytes.size();
  }

  void on_closed(std::size_t number, const Error& cause) override {
    if (std::exchange(connections_[number]->stage, Stage::failed) != Stage::failed)
      above_->on_closed(number, cause);
  }

  // Leaves in `clear_` all that the connection has received and not used.
  Result<> advance(std::size_t number, Bytes bytes) {
    Connection& connection = *connections_[number];
    clear_.clear();
    if (connection.stage == Stage::open) clear_.append(connection.unused);
    if (connection.tls) {
      decrypted_.clear();
      const framing::LayerFault fault =
          connection.tls->receive(bytes, upgrade_.empty() ? clear_ : decrypted_, wire_);
      flush(number);
      if (fault) return Error{fmt::format("TLS failed: {}", fault.detail)};
      if (!connection.tls->is_established()) return {};
      bytes = decrypted_.bytes();
    }
    if (connection.stage == Stage::shaking_hands) {
      if (connection.tls && connection.tls->is_resumed()) ++resumptions_;
      connection.stage = upgrade_.empty() ? Stage::open : Stage::upgrading;
      if (!upgrade_.empty()) send_below_frames(number, upgrade_);
    }
    if (!upgrade_.empty()) {
      if (Result<> read = read_frames(number, bytes); !read) return read;
    }
    if (connection.stage == Stage::open && !connection.early.empty())
      send(number, std::exchange(connection.early, {}));
    return {};
  }

  Result<> read_frames(std::size_t number, Bytes bytes) {
    Connection& connection = *connections_[number];
    std::string head;
    if (connection.stage == Stage::upgrading) {
      const std::size_t end = connection.unused.append(bytes).find(kHeadEnd);
      if (end == Bytes::npos && connection.unused.size() < kLargestUpgradeResponse) return {};
      head = std::exchange(connection.unused, {});
      if (end == Bytes::npos || !head.starts_with("HTTP/1.1 101")) {
        return Error{fmt::format("the broker refused WebSocket with {:?}",
                                 head.substr(0, std::min<std::size_t>(head.find('\r'), 100)))};
      }
      connection.stage = Stage::open;
      bytes = Bytes(head).substr(end + kHeadEnd.size());
    }
    if (const framing::LayerFault fault = connection.frames.read(bytes, clear_))
      return Error{fmt::format("WebSocket failed: {}", fault.detail)};
    if (const auto ping = connection.frames.take_ping())
      send_frame(number, framing::Opcode::pong, *ping);
    return {};
  }

  void send_frame(std::size_t number, framing::Opcode opcode, Bytes payload) {
    framed_.clear();
    framing::put_masked_frame(
        framed_, opcode, payload,
        std::bit_cast<framing::FrameMask>(static_cast<std::uint32_t>(masks_())));
    send_below_frames(number, framed_.bytes());
  }

  void send_below_frames(std::size_t number, Bytes bytes) {
    std::optional<framing::TlsStream>& tls = connections_[number]->tls;
    if (!tls) return below_->send(number, bytes);
    if (!tls->send(bytes, wire_)) flush(number);
    wire_.clear();
  }

  void flush(std::size_t number) {
    if (!wire_.empty()) below_->send(number, wire_.bytes());
    wire_.clear();
  }

  const std::unique_ptr<Network> below_;
  const framing::TlsContext::Shared context_;
  const std::string upgrade_;  // Empty without WebSocket.
  const bool awaits_line_;
  Receiver* above_ = nullptr;
  std::vector<std::optional<Connection>> connections_;
  std::vector<framing::TlsStream::Ticket> tickets_;  // None when sessions are not resumed.
  std::size_t resumptions_ = 0;
  std::minstd_rand masks_{std::random_device()()};
  framing::ScratchBuffer decrypted_;
  framing::ScratchBuffer clear_;
  framing::ScratchBuffer framed_;
  framing::ScratchBuffer wire_;
};

}  // namespace

NetworkResult add_layers(std::unique_ptr<Network> network, const Workload& workload,
                         const Options& options) {
  if (!workload.uses_tls && !workload.uses_websocket) return network;
  Result<framing::TlsContext::Shared> context =
      workload.uses_tls ? framing::TlsContext::for_load() : framing::TlsContext::Shared();
  if (!context) return context.error();
  return {std::make_unique<LayeredNetwork>(std::move(network), *context, workload, options)};
}

}  // namespace switchyard::bench
