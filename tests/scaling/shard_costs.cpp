// shard_costs SHARDS idle|pairs|spread ROUNDS: gives every simulated shard the same load and the
// same number of turns, for `scripts/shard-costs` to count their instructions. It prints how many
// messages or idle turns there were, and the heap's bytes for each shard before any client came.
#include <fmt/core.h>
#include <malloc.h>

#include "dataplane/base/taking.h"
#include "tests/simulator/simulator.h"

namespace switchyard::testing {
namespace {

constexpr std::size_t kPairsAShard = 8;
constexpr std::size_t kMessagesAWrite = 16;
// Enough for a message to arrive, and for both of its acknowledgements.
constexpr std::size_t kTurnsARound = 3;

std::size_t heap_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

// In `pairs` a publisher's messages go to one subscriber, and in `spread` each to another.
void run(std::size_t shards, Bytes traffic, std::size_t rounds) {
  Random random(1);
  ShardSettings settings = usual_settings();
  settings.shards = shards;
  settings.lane_bytes = ShardSettings().lane_bytes;
  settings.limits.max_memory_bytes *= shards;
  settings.limits.max_connections *= shards;
  // Time stands still here, so the sampler would not learn that the rate is high.
  settings.sampled_topics = 0;
  const std::size_t heap_before = heap_bytes();
  Simulator simulator(random, settings);
  simulator.network().splits = false;
  simulator.settle();
  const std::size_t bytes_a_shard = (heap_bytes() - heap_before) / shards;

  const std::size_t pairs = traffic == "idle" ? 0 : kPairsAShard * shards;
  const auto topic_of = [&](std::size_t pair) { return fmt::format("fleet/{:04}", pair % pairs); };
  std::vector<Client*> clients;
  for (std::size_t number = 0; number < 2 * pairs; ++number) {
    Client& client = *clients.emplace_back(&simulator.add_client({fmt::format("c{}", number)}));
    client.connect();
    if (number >= pairs) client.subscribe({topic_of(number)}, 1);
  }
  simulator.settle();

  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t message = 0; message < pairs * kMessagesAWrite; ++message) {
      const std::size_t publisher = message / kMessagesAWrite;
      clients[publisher]->publish(
          {topic_of(traffic == "pairs" ? publisher : message), std::string(64, 'x'), 1});
    }
    for (std::size_t turn = 0; turn < kTurnsARound; ++turn) {
      for (std::size_t shard = 0; shard < shards; ++shard) simulator.shard(shard).run_once({});
      for (Client* const client : clients) client->step();
    }
  }
  simulator.settle();
  std::size_t delivered = 0;
  for (const Client* const client : clients) delivered += client->letters.size();
  SWITCHYARD_ASSERT(delivered == rounds * pairs * kMessagesAWrite);
  fmt::print("{} {}\n", pairs == 0 ? rounds * kTurnsARound * shards : delivered, bytes_a_shard);
}

}  // namespace
}  // namespace switchyard::testing

int main(int count, char** words) {
  using switchyard::parse_number;
  const auto shards = count == 4 ? parse_number<std::size_t>(words[1]) : std::nullopt;
  const auto rounds = count == 4 ? parse_number<std::size_t>(words[3]) : std::nullopt;
  if (!shards || !rounds) {
    fmt::print(stderr, "usage: shard_costs SHARDS idle|pairs|spread ROUNDS\n");
    return 2;
  }
  switchyard::testing::run(*shards, words[2], *rounds);
}
