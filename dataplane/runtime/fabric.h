// All that the shards and the control plane share: the trie, the lanes between them, their
// doorbells and their counters. Each part says who may use it.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>

#include "dataplane/base/lane.h"
#include "dataplane/base/mailbox.h"
#include "dataplane/log/health.h"
#include "dataplane/runtime/route_address.h"
#include "dataplane/runtime/settings.h"
#include "dataplane/runtime/task.h"
#include "dataplane/runtime/tunnels.h"
#include "dataplane/values/stats.h"
#include "matcher/trie.h"

namespace switchyard {

// Commands have lanes of their own, so that they never wait behind messages.
enum class LaneKind : std::uint8_t { commands, messages };

class Fabric {
 public:
  // What belongs to one shard.
  struct Port {
    explicit Port(Fabric& fabric)
        : senders{FlagSet(fabric.shards()), FlagSet(fabric.shards())},
          route_changes(doorbell, fabric.route_writer_doorbell),
          notices(doorbell, fabric.logger_doorbell), logins(doorbell, fabric.login_doorbell) {}

    Doorbell doorbell;
    std::array<FlagSet, 2>
        senders;  // For each `LaneKind`, the shards whose lanes may have records.
    Lane route_changes;
    Lane notices;
    Lane logins;
    Mailbox<Task> tasks;
    Stats stats;
    // Its shard writes it. Seq_cst, as the doorbells need.
    std::atomic<log::Health> storage_health{log::Health::well};
    // Its shard has stored that it is done with every transaction before this one.
    std::atomic<std::uint64_t> first_unsettled_transaction{0};
  };

  explicit Fabric(ShardSettings given);

  ShardIndex shards() const { return static_cast<ShardIndex>(settings.shards); }
  Port& port(std::size_t shard) { return ports_[shard]; }
  Lane& lane(LaneKind kind, std::size_t from, std::size_t to) {
    return lanes_[(static_cast<std::size_t>(kind) * shards() + from) * shards() + to];
  }

  // Any thread. One that the shard will never run is destroyed.
  void post(std::size_t shard, Task task) {
    port(shard).tasks.post(std::move(task));
    port(shard).doorbell.ring();
  }

  // Any shard. The thread that checks costly payloads calls it with its validator.
  using PayloadCheck = std::function<void(catalog::Validator&)>;
  void check_aside(PayloadCheck check) {
    payload_checks.post(std::move(check));
    checker_doorbell.ring();
  }

  // The shard that has a client id's session. In a cluster that is its session partition's.
  ShardIndex home_of(Bytes client_id) const;
  // How many shards, from the first, are the home of some id.
  std::size_t homes() const {
    return settings.node ? std::min<std::size_t>(shards(), settings.node->session_partitions)
                         : shards();
  }
  // The shard that owns a retained topic or a shared group. The same in every run.
  ShardIndex owner_of(Bytes name) const;
  ShardIndex owner_of_hash(std::uint64_t hash) const {
    return static_cast<ShardIndex>(hash % shards());
  }

  // The sum of a counter over the shards.
  template <typename Which>
  std::uint64_t total(Which which) const {
    std::uint64_t sum = 0;
    for (const Port& each : ports_) sum += each.stats[which].get();
    return sum;
  }
  std::uint64_t total_dropped() const;
  // The worst of the shards'.
  log::Health storage_health() const;
  void note_storage_health(std::size_t shard, log::Health health);

  // The latest. Not for a shard, which has its own copy.
  Limits limits() const;
  void note_limits(const Limits& limits);

  // Seq_cst, as the doorbells need: these flags are work that a sleeper must not miss.
  // `Recovery` says what the steps of a start are.
  void note_start_step();
  std::size_t start_steps() const { return start_steps_.load(); }
  // Whether the shards have restored what was stored. Until then they take no peer connections.
  bool takes_peers() const { return start_steps() > 2 * std::size_t{shards()}; }
  bool is_serving() const { return start_steps() > 3 * settings.shards; }
  void begin_shutdown();
  bool is_shutting_down() const { return shutting_down_.load(); }
  // A shard that has closed its connections goes on answering the others until all have.
  void note_shard_finished();
  bool has_shut_down() const { return finished_.load() == shards(); }

  const ShardSettings settings;
  matcher::Trie trie;  // Each shard has two readers.
  // Whoever changes the trie holds it. The route writer waits for it, and a shard only tries.
  std::mutex trie_writing;
  Doorbell route_writer_doorbell;
  Tunnels tunnels;
  Doorbell logger_doorbell;
  Doorbell login_doorbell;
  Mailbox<PayloadCheck> payload_checks;  // At most one from each shard.
  Doorbell checker_doorbell;
  Doorbell starter_doorbell;  // Rung at each step of the start, and at trouble with the disk.
  // Changed on accept and close. Relaxed: it guards only a limit.
  alignas(kCacheLine) std::atomic<std::size_t> connections{0};

 private:
  void ring_shards();

  alignas(kCacheLine) std::atomic<bool> shutting_down_{false};
  std::atomic<std::size_t> finished_{0};
  std::atomic<std::size_t> unwell_{0};  // At least as many as the shards whose disk is in trouble.
  std::atomic<std::size_t> start_steps_{0};
  mutable std::mutex limits_mutex_;
  Limits limits_ = settings.limits;
  std::deque<Port> ports_;
  std::deque<Lane> lanes_;
};

}  // namespace switchyard
