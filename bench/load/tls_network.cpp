#include <fmt/core.h>

#include <deque>

#include "bench/load/network.h"
#include "dataplane/framing/tls_stream.h"

namespace switchyard::bench {
namespace {

class TlsNetwork final : public Network, private Receiver {
 public:
  TlsNetwork(std::unique_ptr<Network> below, framing::TlsContext::Shared context, bool awaits_line)
      : below_(std::move(below)), context_(std::move(context)), awaits_line_(awaits_line) {}

  Result<> connect() override {
    if (Result<> opened = below_->connect(); !opened) return opened;
    connections_.emplace_back(context_, awaits_line_);
    return awaits_line_ ? Result<>() : advance(connections_.size() - 1, {});
  }

  void send(std::size_t number, Bytes bytes) override {
    Connection& connection = connections_[number];
    if (!connection.tls.is_established()) {
      connection.early.append(bytes);
      return;
    }
    if (!connection.has_failed && !connection.tls.send(bytes, wire_)) flush(number);
    wire_.clear();
  }

  std::size_t poll(Receiver& receiver, Duration patience) override {
    above_ = &receiver;
    return below_->poll(*this, patience);
  }

 private:
  struct Connection {
    Connection(framing::TlsContext::Shared context, bool awaits)
        : tls(std::move(context)), awaits_line(awaits) {}

    framing::TlsStream tls;
    bool awaits_line;
    bool has_failed = false;
    std::string early;  // Given to `send` during the handshake.
    std::string unused;
  };

  std::size_t on_bytes(std::size_t number, Bytes bytes) override {
    Connection& connection = connections_[number];
    if (connection.has_failed) return bytes.size();
    if (connection.awaits_line && bytes.find('\n') == Bytes::npos) return 0;
    const bool is_line = std::exchange(connection.awaits_line, false);
    if (Result<> advanced = advance(number, is_line ? Bytes() : bytes); !advanced) {
      above_->on_closed(number, advanced.error());
    } else if (!clear_.empty()) {
      connection.unused.assign(clear_.bytes().substr(above_->on_bytes(number, clear_.bytes())));
    }
    return bytes.size();
  }

  void on_closed(std::size_t number, const Error& cause) override {
    above_->on_closed(number, cause);
  }

  // Leaves in `clear_` all that the connection has received and not used.
  Result<> advance(std::size_t number, Bytes bytes) {
    Connection& connection = connections_[number];
    clear_.clear();
    clear_.append(connection.unused);
    const framing::LayerFault fault = connection.tls.receive(bytes, clear_, wire_);
    flush(number);
    connection.has_failed = static_cast<bool>(fault);
    if (fault) return Error{fmt::format("TLS failed: {}", fault.detail)};
    if (connection.tls.is_established() && !connection.early.empty())
      send(number, std::exchange(connection.early, {}));
    return {};
  }

  void flush(std::size_t number) {
    if (!wire_.empty()) below_->send(number, wire_.bytes());
    wire_.clear();
  }

  const std::unique_ptr<Network> below_;
  const framing::TlsContext::Shared context_;
  const bool awaits_line_;
  Receiver* above_ = nullptr;
  std::deque<Connection> connections_;
  framing::ScratchBuffer clear_;
  framing::ScratchBuffer wire_;
};

}  // namespace

Result<std::unique_ptr<Network>> add_tls(std::unique_ptr<Network> network, bool awaits_line) {
  Result<framing::TlsContext::Shared> context = framing::TlsContext::for_load();
  if (!context) return context.error();
  return {std::make_unique<TlsNetwork>(std::move(network), *context, awaits_line)};
}

}  // namespace switchyard::bench
