// The lane between two threads, and a subscriber's rings, for messages of the workloads' size.
#include <benchmark/benchmark.h>

#include <thread>

#include "dataplane/base/lane.h"
#include "dataplane/session/delivery_queue.h"

namespace switchyard {
namespace {

constexpr std::size_t kPacketBytes = 96;

// The receiver copies each record out, as a delivery would.
void lane_between_threads(benchmark::State& state) {
  const auto records_a_flush = state.range(0);
  Doorbell sender_bell;
  Doorbell receiver_bell;
  Lane lane(sender_bell, receiver_bell);
  Pool pool(64 * kMiB);
  LaneSender sender(lane, pool, 2 * kMiB);
  const std::string packet(kPacketBytes, 'x');
  const std::jthread receiver([&](const std::stop_token& stop) {
    std::string copy = packet;
    while (!stop.stop_requested())
      lane.drain([&](Bytes record) { benchmark::DoNotOptimize(put(copy.data(), record)); });
  });
  while (state.KeepRunningBatch(records_a_flush)) {
    for (auto left = records_a_flush; left > 0; --left) sender.write(Bytes(packet));
    do {
      sender.flush();
    } while (sender.congested());
  }
}
BENCHMARK(lane_between_threads)->ArgName("records_a_flush")->Arg(1)->Arg(256)->UseRealTime();

// Each message is stored, queued, sent at QoS 1 and acknowledged.
void subscriber_rings(benchmark::State& state) {
  constexpr std::uint16_t kMessages = 256;
  Pool pool(64 * kMiB);
  DeliveryQueue queue(pool);
  const std::string packet(kPacketBytes, 'x');
  std::array<std::uint16_t, kMessages> ids{};
  while (state.KeepRunningBatch(kMessages)) {
    for (std::size_t count = 0; count < kMessages; ++count) {
      queue.add_waiting({Message::of_bytes(pool, packet), {.qos = mqtt::Qos::at_least_once}});
    }
    for (std::uint16_t& id : ids) {
      id = queue.next_packet_id();
      queue.launch(queue.take_waiting());
    }
    for (const std::uint16_t id : ids) queue.acknowledge(mqtt::PacketType::puback, id, false);
    if (pool.used() != 0) return state.SkipWithError("a message was not acknowledged");
  }
}
BENCHMARK(subscriber_rings);

}  // namespace
}  // namespace switchyard
