#include "tests/simulator/lan.h"

namespace switchyard::testing {
namespace {

std::vector<Doorbell*> doorbells_of(Fabric& fabric) {
  std::vector<Doorbell*> doorbells(fabric.shards());
  for (std::size_t shard = 0; shard < doorbells.size(); ++shard)
    doorbells[shard] = &fabric.port(shard).doorbell;
  return doorbells;
}

}  // namespace

Lan::Lan(Random& random, const Clock& clock, Fabric& fabric, Network& network,
         const LanSettings& settings)
    : ethernet(random, clock, {fabric.shards(), settings.steers, settings.offloads}, {}),
      shared(settings.broker, doorbells_of(fabric)),
      clients(ethernet.queue(Ethernet::client), settings.clients, clock,
              settings.clients_start - clock.now()),
      dialer(network, clients, clock) {
  for (std::uint16_t shard = 0; shard < shared.shards(); ++shard)
    transports.emplace_back(shared, shard, ethernet.queue(Ethernet::server, shard), clock);
}

std::uint64_t Lan::total(tcp::Count which) {
  std::uint64_t sum = 0;
  for (std::size_t shard = 0; shard < shared.shards(); ++shard)
    sum += shared.counters(shard)[which].get();
  return sum;
}

Instant Lan::next_event() {
  Instant next = clients.next_turn();
  for (std::size_t shard = 0; shard < shared.shards(); ++shard)
    next = std::min(next, ethernet.queue(Ethernet::server, shard).next_event());
  return next;
}

}  // namespace switchyard::testing
