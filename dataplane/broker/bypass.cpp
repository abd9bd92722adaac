#include "dataplane/broker/bypass.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>

#include "dataplane/tcp/secrets.h"

namespace switchyard {
namespace {

constexpr std::uint16_t kFirstDynamicPort = 49152;
constexpr std::size_t kLeastMemoryBytes = 16 * kMiB;

// Two brokers with one address would reset each other's connections, and no kernel would refuse
// the second. An abstract socket's name is unique in the network namespace, and goes with its
// owner.
Result<Descriptor> claim_address(const io::Endpoint& listener) {
  Descriptor claim(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un name{.sun_family = AF_UNIX};
  put(name.sun_path + 1, "switchyard-dpdk-" + listener.host);
  if (!claim || bind(claim.get(), reinterpret_cast<sockaddr*>(&name), sizeof name) != 0)
    return system_error("cannot listen on " + listener.text(), errno);
  return claim;
}

Result<std::vector<tcp::ListeningPort>> assign_ports(std::span<io::Endpoint> listeners,
                                                     std::size_t first_number) {
  const auto uses = [&](std::uint16_t port) {
    return std::count_if(listeners.begin(), listeners.end(),
                         [&](const io::Endpoint& each) { return each.port == port; });
  };
  std::vector<tcp::ListeningPort> assigned;
  std::uint16_t next_port = kFirstDynamicPort;
  for (io::Endpoint& listener : listeners) {
    while (uses(next_port) != 0) ++next_port;
    if (listener.port == 0) listener.port = next_port;
    if (uses(listener.port) > 1)
      return system_error("cannot listen on " + listener.text(), EADDRINUSE);
    assigned.push_back({listener.port, static_cast<std::uint16_t>(first_number + assigned.size())});
  }
  return assigned;
}

}  // namespace

Result<std::unique_ptr<Bypass>> Bypass::open(const BypassSettings& settings,
                                             std::span<io::Endpoint> listeners,
                                             std::size_t first_number, std::size_t memory_bytes,
                                             std::span<Doorbell* const> doorbells) {
  if (Result<> sound = tcp::check(settings.attachment); !sound) return sound.error();
  if (listeners.empty()) {
    return Error{fmt::format("no listener is on DPDK's address: add --listen {}:1883",
                             settings.attachment.subnet.address.text())};
  }
  Result<std::vector<tcp::ListeningPort>> assigned = assign_ports(listeners, first_number);
  if (!assigned) return assigned.error();
  tcp::Settings shared{settings.attachment, std::move(*assigned)};
  shared.memory_bytes = std::max(kLeastMemoryBytes, memory_bytes / doorbells.size());
  if (Result<> drawn = tcp::draw_secrets(shared); !drawn) return drawn.error();

  Result<Descriptor> claim = claim_address(listeners[0]);
  if (!claim) return claim.error();
  Result<std::unique_ptr<dpdk::Port>> port = dpdk::Port::open(settings.eal, doorbells.size());
  if (!port) return port.error();
  return std::unique_ptr<Bypass>(
      new Bypass(std::move(*claim), std::move(*port), std::move(shared), doorbells));
}

}  // namespace switchyard
