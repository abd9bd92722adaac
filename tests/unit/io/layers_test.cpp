#include <gtest/gtest.h>

#include "dataplane/framing/websocket_upgrade.h"
#include "dataplane/layers/layered_transport.h"
#include "tests/support/certificates.h"
#include "tests/support/seeds.h"
#include "tests/support/websocket_client.h"

namespace switchyard::framing {
namespace {

using testing::kUpgradeRequest;
using testing::masked_frame;
using testing::Random;

TlsContext::Shared server_context() {
  const testing::Certificate own("server", std::chrono::hours(1));
  return *TlsContext::for_server({own.path, own.path});
}

using io::Reading;
using Kind = io::Event::Kind;

// The sockets below the layers, which take and give bytes in pieces of any size.
struct Wire {
  struct Socket {
    std::string inbound;
    std::string outbound;
    Reading reading = Reading::off;
    bool awaits_room = false;
  };
  Random& random;
  bool splits = true;
  std::deque<Socket> sockets;
  std::size_t accepted = 0;
};

class FakeTransport final : public io::Transport {
 public:
  explicit FakeTransport(Wire& wire) : wire_(wire) {}

  std::span<const io::Event> poll(Duration /*wait*/) override {
    events_.clear();
    lent_.clear();
    for (const io::SocketId id : open_) {
      Wire::Socket& socket = at(id);
      if (socket.awaits_room && wire_.random.one_in(3)) {
        socket.awaits_room = false;
        events_.push_back({.kind = Kind::writable, .socket = id});
      }
      if (socket.reading == Reading::off || socket.inbound.empty()) continue;
      const std::string& piece = lent_.emplace_back(socket.inbound, 0, some(socket.inbound.size()));
      socket.inbound.erase(0, piece.size());
      events_.push_back({.kind = Kind::received, .socket = id, .bytes = piece});
      if (socket.reading == Reading::once) socket.reading = Reading::off;
    }
    while (wire_.accepted < wire_.sockets.size())
      events_.push_back({.kind = Kind::accepted, .handle = io::Handle(wire_.accepted++)});
    return events_;
  }
  void send(std::span<io::Send> sends) override {
    for (io::Send& each : sends) {
      Wire::Socket& socket = at(each.socket);
      EXPECT_FALSE(socket.awaits_room);
      std::string all;
      for (const iovec& part : each.parts)
        all.append(static_cast<char*>(part.iov_base), part.iov_len);
      each.sent = static_cast<std::int64_t>(some(all.size() + 1) - 1);
      socket.outbound.append(all, 0, each.sent);
      socket.awaits_room = each.sent < each.size;
    }
  }
  void accept(bool /*on*/) override {}
  void open(io::SocketId socket, io::Handle /*handle*/) override { open_.push_back(socket); }
  void read(io::SocketId socket, Reading reading) override { at(socket).reading = reading; }
  void finish_sending(io::SocketId /*socket*/) override {}
  void close(io::SocketId socket) override { std::erase(open_, socket); }
  io::Handle detach(io::SocketId socket, std::size_t /*home*/) override {
    EXPECT_TRUE(at(socket).reading == Reading::off && !at(socket).awaits_room);
    close(socket);
    return io::Handle(socket);
  }
  void discard(io::Handle /*handle*/) override {}
  std::string peer_of(io::SocketId /*socket*/) override { return "127.0.0.1:1"; }

 private:
  Wire::Socket& at(io::SocketId socket) { return wire_.sockets[static_cast<std::size_t>(socket)]; }
  std::size_t some(std::size_t most) {
    if (!wire_.splits || wire_.random.one_in(3)) return most;
    return wire_.random.between(1, wire_.random.one_in(2) ? most : std::min<std::size_t>(most, 9));
  }

  Wire& wire_;
  std::vector<io::SocketId> open_;
  std::vector<io::Event> events_;
  std::deque<std::string> lent_;
};

// Its peer's frames without their headers, as far as they have come.
std::string unframed(Bytes bytes) {
  std::string payloads;
  bytes.remove_prefix(std::min(bytes.size(), read_upgrade(kUpgradeRequest).response.size()));
  while (bytes.size() >= 2) {
    const std::size_t head = bytes[1] == 127 ? 10 : bytes[1] == 126 ? 4 : 2;
    if (bytes.size() < head) break;
    std::size_t size = 0;
    for (std::size_t at = head == 2 ? 1 : 2; at < head; ++at)
      size = size << 8 | static_cast<std::uint8_t>(bytes[at]);
    if (bytes[0] == '\x82') payloads += bytes.substr(head, size);
    bytes.remove_prefix(std::min(bytes.size(), head + size));
  }
  return payloads;
}

std::string in_frames(Bytes bytes, Random& random) {
  std::string frames(kUpgradeRequest);
  for (bool continues = false; !bytes.empty();) {
    const Bytes piece = bytes.substr(0, random.below(random.one_in(2) ? 200 : 80'000));
    bytes.remove_prefix(piece.size());
    const Opcode opcode = continues ? Opcode::continuation : Opcode::binary;
    continues = random.one_in(2);
    if (random.one_in(3)) frames += masked_frame("ping", Opcode::ping);
    frames += masked_frame(piece, opcode, !continues);
  }
  return frames;
}

// The shard's part: it moves the connection at its first bytes, and sends back all that it gets.
void echo_through_layers(Random& random, const layers::Listener& listener) {
  static const TlsContext::Shared client_context = *TlsContext::for_load();
  constexpr io::SocketId kSocket{};
  Wire wire{random};
  Wire::Socket& socket = wire.sockets.emplace_back();
  layers::SharedLayers commons({listener}, 2);
  const SteadyClock clock;
  layers::LayeredTransport first(std::make_unique<FakeTransport>(wire), commons, 0, clock);
  layers::LayeredTransport home(std::make_unique<FakeTransport>(wire), commons, 1, clock);

  std::string message(random.between(1, random.one_in(2) ? 100 : 200'000), '\0');
  for (char& byte : message) byte = static_cast<char>(random.next());
  std::string request = listener.websocket ? in_frames(message, random) : message;
  if (!listener.proxy_from.empty()) socket.inbound = "PROXY TCP4 192.0.2.7 192.0.2.1 4242 1883\r\n";
  TlsStream client(client_context);
  ScratchBuffer heard;
  const auto run_client = [&] {
    const std::string arrived = std::exchange(socket.outbound, {});
    ScratchBuffer out;
    if (!listener.tls) {
      heard.append(arrived);
      out.append(std::exchange(request, {}));
    } else {
      EXPECT_FALSE(client.receive(arrived, heard, out));
      if (client.is_established()) client.send(std::exchange(request, {}), out);
    }
    socket.inbound += out.bytes();
  };

  first.open(kSocket, first.poll({})[0].handle);
  first.read(kSocket, Reading::once);
  io::Transport* shard = &first;
  std::string received;
  std::size_t sent = 0;
  bool awaits_room = false;
  for (int turn = 0; turn < 10'000 && sent < message.size(); ++turn) {
    run_client();
    for (const io::Event& event : shard->poll({})) {
      EXPECT_TRUE(event.kind == Kind::received || std::exchange(awaits_room, false));
      received += event.bytes;
    }
    if (shard == &first && !received.empty()) {
      // As when a CONNECT waits: further turns must bring nothing and start nothing.
      EXPECT_TRUE(first.poll({}).empty());
      home.open(kSocket, first.detach(kSocket, 1));
      home.read(kSocket, Reading::on);
      shard = &home;
    }
    if (awaits_room || sent == received.size()) continue;
    const std::size_t cut = random.between(sent, received.size());
    iovec parts[] = {{&received[sent], cut - sent}, {&received[cut], received.size() - cut}};
    io::Send send{kSocket, parts, received.size() - sent};
    home.send({&send, 1});
    ASSERT_GE(send.sent, 0);
    sent += send.sent;
    awaits_room = sent < received.size();
  }
  // Once the shard has been told that all was taken, all is with the socket.
  run_client();
  EXPECT_TRUE((listener.websocket ? unframed(heard.bytes()) : heard.bytes()) == message);
  EXPECT_EQ(home.peer_of(kSocket), listener.proxy_from.empty() ? "127.0.0.1:1" : "192.0.2.7:4242");
}

TEST(Layers, BytesSurviveAnySplitAndAMoveBetweenShards) {
  const TlsContext::Shared context = server_context();
  testing::for_each_seed(200, [&](Random& random) {
    layers::Listener listener{{}, random.one_in(2) ? context : nullptr, random.one_in(2)};
    if (random.one_in(2)) listener.proxy_from = {*NetworkRange::parse("127.0.0.1")};
    echo_through_layers(random, listener);
  });
}

TEST(Layers, HandshakesTakeTurnsAndThosePastTheLineAreRefused) {
  Random random(1);
  Wire wire{random, false};
  ScratchBuffer hello;
  EXPECT_FALSE(TlsStream(*TlsContext::for_load()).receive({}, hello, hello));
  wire.sockets.resize(5, {std::string(hello.bytes())});
  layers::SharedLayers commons({{{}, server_context()}}, 1);
  const SteadyClock clock;
  layers::LayeredTransport transport(std::make_unique<FakeTransport>(wire), commons, 0, clock,
                                     {.budget = {}, .most_new = 3});
  for (const io::Event& event : transport.poll({})) {
    transport.open(io::SocketId(event.handle), event.handle);
    transport.read(io::SocketId(event.handle), Reading::once);
  }
  for (const int answered : {1, 2, 3, 3}) {
    transport.poll({});
    EXPECT_EQ(std::count_if(wire.sockets.begin(), wire.sockets.end(),
                            [](const Wire::Socket& each) { return !each.outbound.empty(); }),
              answered);
  }
  EXPECT_EQ(commons.total(RejectReason::handshake_line_full), 2);
}

TEST(Layers, AHandshakeIsANewcomerUntilItHasBeenAnswered) {
  Random random(1);
  Wire wire{random, false};
  ScratchBuffer hello;
  EXPECT_FALSE(TlsStream(*TlsContext::for_load()).receive({}, hello, hello));
  layers::SharedLayers commons({{{*NetworkRange::parse("127.0.0.1")}, server_context()}}, 1);
  const SteadyClock clock;
  layers::LayeredTransport transport(std::make_unique<FakeTransport>(wire), commons, 0, clock,
                                     {.budget = {}, .most_new = 3});
  wire.sockets.resize(5);
  for (const io::Event& event : transport.poll({})) {
    transport.open(io::SocketId(event.handle), event.handle);
    transport.read(io::SocketId(event.handle), Reading::once);
  }
  for (Wire::Socket& socket : wire.sockets) {
    socket.inbound = "PROXY UNKNOWN\r\n";
    transport.poll({});
  }
  EXPECT_EQ(commons.total(RejectReason::handshake_line_full), 0);
  for (Wire::Socket& socket : wire.sockets) socket.inbound = hello.bytes();
  transport.poll({});
  EXPECT_EQ(commons.total(RejectReason::handshake_line_full), 2);
}

}  // namespace
}  // namespace switchyard::framing
