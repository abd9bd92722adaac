// Raw bytes into the frame parser, and then frames, time and user calls against a live TCP/IP.
#include <fuzzer/FuzzedDataProvider.h>

#include "dataplane/tcp/ip/checksum.h"
#include "dataplane/tcp/migration.h"
#include "tests/simulator/clock.h"
#include "tests/simulator/peer.h"
#include "tests/support/noise.h"

namespace switchyard::testing {
namespace {

using namespace std::chrono_literals;
using tcp::Count;
using tcp::Sequence;
using Kind = io::Event::Kind;

constexpr std::uint16_t kPeers = 3;

// What parses must survive being composed and parsed again.
void check_parser(Bytes frame) {
  for (const bool verified : {false, true}) {
    tcp::Packet packet, again;
    if (tcp::parse(frame, verified, packet) || packet.kind != tcp::Packet::Kind::segment) continue;
    const tcp::Segment& segment = packet.segment;
    SWITCHYARD_ASSERT(segment.payload.begin() >= frame.begin() &&
                      segment.payload.end() <= frame.end());
    // The composer pads each option, so one crowded header has no equal.
    packet.segment.sack_count =
        segment.has(tcp::kSyn) ? 0 : std::min<std::uint8_t>(segment.sack_count, 3);
    const Peer peer{.addresses = packet.addresses};
    const std::string composed = peer.frame_of(segment);
    SWITCHYARD_ASSERT(!tcp::parse(composed, false, again));
    SWITCHYARD_ASSERT(peer.frame_of(again.segment) == composed &&
                      again.segment.payload == segment.payload);
  }
}

// Makes the lengths and checksums of an untagged frame with a plain IP header agree with its bytes.
void seal(std::string& frame) {
  constexpr std::size_t kIpAt = tcp::ethernet::kHeaderBytes,
                        kBodyAt = kIpAt + tcp::ipv4::kHeaderBytes;
  if (frame.size() < kBodyAt + tcp::header::kBytes) return;
  char* const ip = &frame[kIpAt];
  const auto store = [](char* field, Bytes covered, std::uint64_t start) {
    tcp::write16(field, 0);
    put(field, bytes_of(static_cast<std::uint16_t>(~tcp::sum_of(covered, start))));
  };
  const Bytes body = Bytes(frame).substr(kBodyAt);
  tcp::write16(ip + tcp::ipv4::kLengthAt, frame.size() - kIpAt);
  store(ip + tcp::ipv4::kChecksumAt, {ip, tcp::ipv4::kHeaderBytes}, 0);
  if (ip[tcp::ipv4::kProtocolAt] == tcp::ipv4::kIcmp)
    return store(&frame[kBodyAt + tcp::icmp::kChecksumAt], body, 0);
  store(&frame[kBodyAt + tcp::header::kChecksumAt], body, tcp::pseudo_header_sum(ip, body.size()));
}

tcp::Settings choose_settings(FuzzedDataProvider& script) {
  tcp::Settings settings = settings_of(Ethernet::server);
  settings.memory_bytes = script.ConsumeBool() ? 8 * kKiB : kMiB;
  settings.receive_window_bytes = script.ConsumeBool() ? 3000 : 256 * kKiB;
  settings.max_half_open = script.ConsumeIntegralInRange(0, 2);
  settings.max_closing = settings.max_time_wait = script.ConsumeIntegralInRange(0, 2);
  return settings;
}

// The bytes of both streams follow from their sequence numbers, so a misplaced one shows.
class Siege {
 public:
  explicit Siege(FuzzedDataProvider& script)
      : script_(script), host_(ethernet_.queue(Ethernet::server), choose_settings(script), clock_) {
    for (std::uint16_t index = 0; index < kPeers; ++index) parties_[index].port = index + 1;
  }

  void act() {
    Party& party = parties_[number(kPeers - 1)];
    switch (number(11)) {
      case 0: shake_hands(party); break;
      case 1: report_too_big(party); break;
      case 2: device().deliver(party.arp_frame(number(1) + 1, kServerAddress)); break;
      case 3: clock_.instant += Duration(10us) * (1 << number(24)); break;
      case 4: device().full_until = clock_.now() + 1ms * number(255); break;
      case 5:
      case 6: call(party); break;
      case 7: damage(party); break;
      default: device().deliver(party.frame_of(choose_segment(party)));
    }
    if (number(3) != 0) run();
  }

  // Whatever has happened, all is given back once the user has closed and time has passed.
  void finish() {
    stack_.handshakes.accept(false);
    run();
    for (Party& party : parties_) {
      if (party.is_open) close(party);
    }
    for (int minute = 0; minute < 10; ++minute, run()) clock_.instant += 61s;
    SWITCHYARD_ASSERT(stack_.connections.all().size() == 0 && stack_.pool.used() == 0);
  }

 private:
  struct Party : Peer {
    io::SocketId socket() const { return io::SocketId{port}; }

    bool is_open = false;
    bool has_ended = false;
    std::string taken;  // In this turn.
  };

  std::uint16_t number(std::uint16_t most) {
    return script_.ConsumeIntegralInRange<std::uint16_t>(0, most);
  }
  Ethernet::Queue& device() { return ethernet_.queue(Ethernet::server); }
  static Bytes stream(Sequence from, std::size_t size) {
    // A period that divides 2^32, so that the stream is whole across the wrap.
    static const std::string repeated = [] {
      std::string bytes;
      while (bytes.size() < 512 * kKiB) bytes += noise(0, 64 * kKiB);
      return bytes;
    }();
    return Bytes(repeated).substr(from.value % (64 * kKiB), size);
  }

  Sequence near(Sequence base) {
    switch (number(5)) {
      case 0:
      case 1: return base;
      case 2: return base + number(255) - 8;
      case 3: return base + 500 * number(40);
      case 4: return base + number(UINT16_MAX) - 3000;
      default: return base + script_.ConsumeIntegral<std::uint32_t>();
    }
  }

  tcp::Segment choose_segment(Party& party) {
    const tcp::Connection* const live = stack_.connections.find(party.flow());
    const tcp::Range flight = live != nullptr
                                  ? live->sender.at.flight
                                  : tcp::Range{party.host_initial + 1, party.host_initial + 1};
    tcp::Segment segment{party.port, party.host_port};
    segment.flags = number(3) != 0 ? tcp::kAck : static_cast<std::uint8_t>(number(31));
    segment.sequence = near(live != nullptr ? live->receiver.at.next : party.initial);
    segment.acknowledgement = near(number(2) != 0 ? flight.begin : flight.end);
    segment.window = number(3) != 0 ? UINT16_MAX : number(UINT16_MAX);
    segment.offer = party.offer;
    segment.has_timestamps = party.has_timestamps;
    segment.timestamp = near(live != nullptr ? live->recent_timestamp : Sequence{});
    segment.echo = party.last.segment.timestamp - number(255);
    segment.sack_count = segment.has(tcp::kSyn) ? 0 : static_cast<std::uint8_t>(number(3));
    for (tcp::Range& block : std::span(segment.sack_blocks).first(segment.sack_count)) {
      block.begin = near(flight.begin);
      block.end = near(block.begin);
    }
    if (script_.ConsumeBool()) segment.payload = stream(segment.sequence, number(1460));
    return segment;
  }

  void shake_hands(Party& party) {
    party.offer = {static_cast<std::uint16_t>(8 * number(255)),
                   static_cast<std::uint8_t>(number(15)), script_.ConsumeBool()};
    party.has_timestamps = script_.ConsumeBool();
    tcp::Segment segment{party.port, party.host_port, party.initial,        {},
                         UINT16_MAX, tcp::kSyn,       party.has_timestamps, {},
                         {},         party.offer};
    device().deliver(party.frame_of(segment));
    run();
    segment.flags = tcp::kAck;
    segment.sequence = party.initial + 1;
    segment.acknowledgement = party.host_initial + 1;
    device().deliver(party.frame_of(segment));
  }

  void report_too_big(Party& party) {
    const Sequence quoted = choose_segment(party).acknowledgement;
    device().deliver(party.too_big_frame(quoted - party.host_initial, number(1600)));
  }

  // Any peer's stream may now hold any bytes.
  void damage(Party& party) {
    std::string frame = party.frame_of(choose_segment(party));
    frame.replace(number(59), number(40), script_.ConsumeBytesAsString(number(40)));
    seal(frame);
    check_parser(frame);
    device().deliver(frame);
    is_garbled_ = true;
  }

  void call(Party& party) {
    if (!party.is_open) {
      if (stack_.connections.find(party.flow()) != nullptr) return;
      host_.connect(party.socket(), party.flow());
      return open(party);
    }
    tcp::Connection& connection = stack_.sockets.at(party.socket());
    switch (number(7)) {
      case 0: return stack_.sockets.read(party.socket(), static_cast<io::Reading>(number(2)));
      case 1: return stack_.sockets.finish_sending(connection);
      case 2: return close(party);
      case 3: return migrate(party, connection);
      default: {
        const auto queued = static_cast<std::uint32_t>(connection.sender.queue.size());
        host_.send(party.socket(),
                   stream(connection.sender.at.flight.begin + queued, 1 + number(30'000)));
      }
    }
  }

  void migrate(Party& party, tcp::Connection& connection) {
    const std::string exported = tcp::export_connection(stack_, connection);
    const bool opens_early = script_.ConsumeBool();
    if (opens_early) stack_.sockets.open(party.socket(), tcp::handle_of(party.flow()));
    tcp::import_connection(stack_, exported);
    if (!opens_early) stack_.sockets.open(party.socket(), tcp::handle_of(party.flow()));
    open(party);
  }

  void open(Party& party) {
    party.is_open = true;
    party.has_ended = false;
    stack_.sockets.read(party.socket(), io::Reading::on);
  }

  void close(Party& party) {
    stack_.sockets.close(stack_.sockets.at(party.socket()));
    party.is_open = false;
  }

  void run() {
    int turns = 0;
    do {
      SWITCHYARD_ASSERT(++turns < 1000);
      for (const io::Event& event : host_.turn()) handle(event);
      check_state();
    } while (host_.next_turn() <= clock_.now());
    Ethernet::Queue& far = ethernet_.queue(Ethernet::client);
    for (tcp::Frame frame; far.receive({&frame, 1}) != 0; far.release({&frame.buffer, 1})) {
      tcp::Packet packet;
      if (tcp::parse(frame.bytes, true, packet)) continue;
      const tcp::Segment& segment = packet.segment;
      if (segment.destination_port == 0 || segment.destination_port > kPeers) continue;
      SWITCHYARD_ASSERT(segment.payload == stream(segment.sequence, segment.payload.size()));
      Party& party = parties_[segment.destination_port - 1];
      if (segment.has(tcp::kSyn)) party.host_initial = segment.sequence;
      party.last.segment.timestamp = segment.timestamp;
    }
  }

  void handle(const io::Event& event) {
    if (event.kind == Kind::accepted) {
      for (Party& party : parties_) {
        if (party.flow() != tcp::flow_of(event.handle)) continue;
        SWITCHYARD_ASSERT(!party.is_open);
        stack_.sockets.open(party.socket(), event.handle);
        return open(party);
      }
      return stack_.sockets.close(*stack_.connections.find(tcp::flow_of(event.handle)));
    }
    Party& party = parties_[static_cast<std::size_t>(event.socket) - 1];
    SWITCHYARD_ASSERT(party.is_open && (event.kind == Kind::writable || !party.has_ended));
    party.has_ended |= event.kind == Kind::ended;
    if (event.kind != Kind::received) return;
    SWITCHYARD_ASSERT(!event.bytes.empty());
    party.taken += event.bytes;
  }

  void check_state() {
    for (Party& party : parties_) {
      const std::string taken = std::exchange(party.taken, {});
      if (taken.empty() || is_garbled_) continue;
      const tcp::Receiver& receiver = stack_.sockets.at(party.socket()).receiver;
      const std::size_t behind =
          taken.size() + receiver.unread.size() + (receiver.at.finished ? 1 : 0);
      SWITCHYARD_ASSERT(
          taken == stream(receiver.at.next - static_cast<std::uint32_t>(behind), taken.size()));
    }
    stack_.connections.all().for_each([&](const tcp::Connection& connection) {
      const tcp::TcpSender& sender = connection.sender;
      const bool has_fin = sender.at.fin == tcp::TcpSender::Fin::queued;
      SWITCHYARD_ASSERT(sender.at.flight.size() <= sender.queue.size() + (has_fin ? 1 : 0));
      SWITCHYARD_ASSERT(connection.receiver.unread.size() <= connection.receiver.at.capacity);
      // Nothing waits for the peer without a timer.
      if (connection.state != tcp::State::closed && (sender.is_busy() || !connection.has_user()))
        SWITCHYARD_ASSERT(connection.has_output ||
                          (connection.is_timed && connection.timer.is_set()));
    });
    const tcp::Settings& settings = stack_.settings;
    SWITCHYARD_ASSERT(host_.counters[Count::half_open].get() <= settings.max_half_open &&
                      host_.counters[Count::closing].get() <= settings.max_closing &&
                      host_.counters[Count::time_wait].get() <= settings.max_time_wait);
    SWITCHYARD_ASSERT(stack_.pool.used() <= 2 * settings.memory_bytes + kPeers * 16 * kKiB);
  }

  FuzzedDataProvider& script_;
  Random random_{1};
  SimulatedClock clock_;
  Ethernet ethernet_{random_, clock_, {}, {}};
  Host host_;
  tcp::Stack& stack_ = host_.stack;
  std::array<Party, kPeers> parties_;
  bool is_garbled_ = false;
};

}  // namespace
}  // namespace switchyard::testing

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace switchyard::testing;
  check_parser({reinterpret_cast<const char*>(data), size});
  FuzzedDataProvider script(data, size);
  Siege siege(script);
  while (script.remaining_bytes() != 0) siege.act();
  siege.finish();
  return 0;
}
