#include <fmt/core.h>

#include <deque>
#include <thread>

#include "bench/network/network.h"
#include "dataplane/dpdk/port.h"
#include "dataplane/tcp/stack.h"

namespace switchyard::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kFirstPort = 1024;
constexpr std::size_t kPortsAHost = 64'000;
constexpr std::size_t kBurst = 32;
constexpr std::size_t kLookAhead = 4;
constexpr std::size_t kFramesATurn = 512;
constexpr Duration kNap = 50us;
constexpr Duration kLinkWait = 10s;
constexpr Duration kFarewellWait = 2s;
// For the broker to take the last frames, since memif's rings go with this process.
constexpr Duration kLastFramesWait = 50ms;

class Unheard final : public Receiver {
  std::size_t on_bytes(std::size_t /*connection*/, Bytes bytes) override { return bytes.size(); }
  void on_closed(std::size_t /*connection*/, const Error& /*cause*/) override {}
};

// An address has too few ports for a large fleet, so several hosts share the device.
class BypassNetwork final : public Network {
 public:
  BypassNetwork(std::unique_ptr<dpdk::Port> port, std::unique_ptr<tcp::Device> device,
                tcp::Settings settings, std::size_t hosts, tcp::Flow broker)
      : port_(std::move(port)), device_(std::move(device)), broker_(broker) {
    for (std::size_t host = 0; host < hosts; ++host, ++settings.attachment.subnet.address.bits)
      hosts_.emplace_back(*device_, settings, counters_, clock_.now());
  }
  BypassNetwork(const BypassNetwork&) = delete;

  // Each connection is reset once its last bytes have arrived, which leaves the broker nothing.
  ~BypassNetwork() override {
    Unheard unheard;
    const auto wait_until = [&](auto is_done) {
      for (const Instant end = clock_.now() + kFarewellWait; !is_done(); poll(unheard, {})) {
        if (clock_.now() > end) return false;
      }
      return true;
    };
    for (std::size_t number = 0; number < connections_.size(); ++number) {
      if (!connections_[number].is_open) continue;
      tcp::Connection& connection = host_of(number).sockets.at(socket_of(number));
      if (!wait_until([&] { return !connection.sender.is_busy() && device_->claim() != nullptr; }))
        break;
      host_of(number).abort(connection);
    }
    wait_until([&] { return device_->flush(); });
    device_->release(kept_);
    std::this_thread::sleep_for(kLastFramesWait);
  }

  Result<> connect(std::size_t number) override {
    if (number >= connections_.size()) connections_.resize(number + 1);
    connections_[number].is_open = true;
    tcp::Stack& host = host_of(number);
    tcp::Flow flow = broker_;
    flow.own_port = static_cast<std::uint16_t>(kFirstPort + number % kPortsAHost);
    host.handshakes.connect(flow);
    host.sockets.open(socket_of(number), tcp::handle_of(flow));
    host.sockets.read(socket_of(number), io::Reading::on);
    return {};
  }

  void close(std::size_t number) override {
    tcp::Stack& host = host_of(number);
    tcp::Connection& connection = host.sockets.at(socket_of(number));
    host.abort(connection);
    host.sockets.close(connection);
    connections_[number] = {};
  }

  void send(std::size_t number, Bytes bytes) override {
    // Clients mostly send in the order of their numbers.
    if (const std::size_t soon = number + kLookAhead;
        soon < connections_.size() && connections_[soon].is_open)
      prefetch(host_of(soon).sockets.at(socket_of(soon)));
    std::string& unsent = connections_[number].unsent;
    if (unsent.empty()) bytes.remove_prefix(write(number, bytes));
    if (!bytes.empty()) unsent.append(bytes);
  }

  std::size_t poll(Receiver& receiver, Duration longest_wait) override {
    device_->flush();
    device_->release(kept_);
    kept_.clear();
    const Instant now = clock_.now();
    for (tcp::Stack& host : hosts_) host.begin_turn(now);
    device_->flush();
    while (receive_burst() == kBurst && kept_.size() < kFramesATurn) continue;
    for (std::size_t host = 0; host < hosts_.size(); ++host) {
      for (const io::Event& event : hosts_[host].take_events())
        handle(host * kPortsAHost + static_cast<std::size_t>(event.socket), event, receiver);
    }
    if (kept_.empty() && longest_wait != 0ns) std::this_thread::sleep_for(kNap);
    return kept_.size();
  }

 private:
  struct Connection {
    std::string unsent;
    std::string unused;
    bool is_open = false;
  };

  tcp::Stack& host_of(std::size_t number) { return hosts_[number / kPortsAHost]; }
  static io::SocketId socket_of(std::size_t number) {
    return io::SocketId{static_cast<std::uint32_t>(number % kPortsAHost)};
  }

  // A broken connection takes nothing, and its end is reported.
  std::size_t write(std::size_t number, Bytes bytes) {
    const iovec part{const_cast<char*>(bytes.data()), bytes.size()};
    return std::max<std::int64_t>(0, host_of(number).sockets.send(socket_of(number), {&part, 1}));
  }

  // In passes, so that the cache misses of a burst overlap.
  std::size_t receive_burst() {
    const std::size_t received = device_->receive(frames_);
    const std::uint32_t first = hosts_[0].settings.attachment.subnet.address.bits;
    std::array<tcp::Stack*, kBurst> takers;
    std::size_t count = 0;
    for (const tcp::Frame& frame : std::span(frames_).first(received)) {
      kept_.push_back(frame.buffer);
      tcp::Packet& packet = packets_[count];
      if (tcp::parse(frame.bytes, frame.verified, packet)) continue;
      const std::size_t host = packet.addresses.destination.bits - first;
      if (host >= hosts_.size() || hosts_[host].interface.filter(packet)) continue;
      hosts_[host].connections.prefetch_entry(packet.flow());
      takers[count++] = &hosts_[host];
    }
    for (std::size_t at = 1; at < count; ++at)
      takers[at]->connections.prefetch_object(packets_[at].flow());
    for (std::size_t at = 0; at < count; ++at) takers[at]->receive(packets_[at]);
    return received;
  }

  void handle(std::size_t number, const io::Event& event, Receiver& receiver) {
    Connection& connection = connections_[number];
    if (event.kind == io::Event::Kind::writable) {
      connection.unsent.erase(0, write(number, connection.unsent));
    } else if (event.kind == io::Event::Kind::ended) {
      receiver.on_closed(number, Error{"the broker closed or refused the connection"});
    } else if (connection.unused.empty()) {
      connection.unused = event.bytes.substr(receiver.on_bytes(number, event.bytes));
    } else {
      connection.unused.append(event.bytes);
      connection.unused.erase(0, receiver.on_bytes(number, connection.unused));
    }
  }

  const std::unique_ptr<dpdk::Port> port_;
  const std::unique_ptr<tcp::Device> device_;
  const tcp::Flow broker_;
  SteadyClock clock_;
  tcp::StackCounters counters_;
  std::deque<tcp::Stack> hosts_;
  std::vector<Connection> connections_;
  std::array<tcp::Frame, kBurst> frames_;
  std::array<tcp::Packet, kBurst> packets_;
  std::vector<void*> kept_;
};

Result<> check_addresses(const tcp::Subnet& subnet, std::size_t hosts, tcp::Address broker) {
  const tcp::Address last{subnet.address.bits + static_cast<std::uint32_t>(hosts - 1)};
  if (!subnet.contains(broker))
    return Error{
        fmt::format("the broker {} is not on the network of --dpdk-address", broker.text())};
  if (!subnet.contains(last) || subnet.is_broadcast(last) ||
      broker.bits - subnet.address.bits < hosts) {
    return Error{fmt::format(
        "these clients need the addresses from {} to {}: choose a --dpdk-address that has them on "
        "its network, clear of the broker's",
        subnet.address.text(), last.text())};
  }
  return {};
}

}  // namespace

NetworkResult open_bypass_network(const Workload& workload, const Options& options) {
  Result<tcp::Subnet> subnet = tcp::parse_subnet(options.dpdk_address);
  if (!subnet) return Error{"--dpdk-address: " + subnet.error().message};
  Result<tcp::Address> broker = tcp::parse_address(options.broker.host);
  if (!broker) return Error{"--broker: " + broker.error().message};
  const std::size_t hosts = (workload.clients() + kPortsAHost - 1) / kPortsAHost;
  if (Result<> sound = check_addresses(*subnet, hosts, *broker); !sound) return sound.error();
  tcp::Settings settings{.attachment = {*subnet}, .memory_bytes = 1024 * kMiB};
  if (Result<> drawn = tcp::draw_secrets(settings); !drawn) return drawn.error();

  Result<std::unique_ptr<dpdk::Port>> port = dpdk::Port::open(options.dpdk_eal, 1);
  if (!port) return port.error();
  Result<std::unique_ptr<tcp::Device>> device = (*port)->take_queue(0);
  if (!device) return device.error();
  for (Duration waited{0}; !(*port)->is_up(); waited += 1ms) {
    if (waited > kLinkWait) return Error{"the DPDK port has no link: is the broker running?"};
    std::this_thread::sleep_for(1ms);
  }
  return {std::make_unique<BypassNetwork>(std::move(*port), std::move(*device), settings, hosts,
                                          tcp::Flow{*broker, options.broker.port})};
}

}  // namespace switchyard::bench
