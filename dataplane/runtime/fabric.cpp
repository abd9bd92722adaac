#include "dataplane/runtime/fabric.h"

#include "dataplane/base/hash.h"

namespace switchyard {

Fabric::Fabric(ShardSettings given)
    : settings(std::move(given)), trie(2 * settings.shards, settings.seed) {
  SWITCHYARD_ASSERT(settings.shards >= 1 && settings.shards <= RouteAddress::kMaxShards);
  while (ports_.size() < shards()) ports_.emplace_back(*this);
  static_assert(RouteAddress::kMaxShards <= FlagSet::kMostFlags);
  for (const LaneKind kind : {LaneKind::commands, LaneKind::messages}) {
    for (std::size_t from = 0; from < shards(); ++from) {
      for (Port& to : ports_)
        lanes_.emplace_back(port(from).doorbell, to.doorbell,
                            &to.senders[static_cast<std::size_t>(kind)], from);
    }
  }
}

ShardIndex Fabric::owner_of(Bytes name) const {
  return shards() == 1 ? 0 : owner_of_hash(hash_of(name, 0));
}

ShardIndex Fabric::home_of(Bytes client_id) const {
  if (!settings.node) return owner_of(client_id);
  return owner_of_hash(hash_of(client_id, 0) % settings.node->session_partitions);
}

std::uint64_t Fabric::total_dropped() const {
  std::uint64_t sum = 0;
  for (std::uint8_t cause = 0; DropCause{cause} != DropCause::count; ++cause)
    sum += total(DropCause{cause});
  return sum;
}

log::Health Fabric::storage_health() const {
  log::Health worst = log::Health::well;
  if (unwell_.load() == 0) return worst;
  for (const Port& each : ports_) worst = std::max(worst, each.storage_health.load());
  return worst;
}

void Fabric::note_storage_health(std::size_t shard, log::Health health) {
  if (health != log::Health::well) unwell_.fetch_add(1);
  if (port(shard).storage_health.exchange(health) != log::Health::well) unwell_.fetch_sub(1);
  ring_shards();
  starter_doorbell.ring();
}

void Fabric::note_start_step() {
  start_steps_.fetch_add(1);
  ring_shards();
  starter_doorbell.ring();
}

Limits Fabric::limits() const {
  const std::lock_guard lock(limits_mutex_);
  return limits_;
}

void Fabric::note_limits(const Limits& limits) {
  const std::lock_guard lock(limits_mutex_);
  limits_ = limits;
}

void Fabric::begin_shutdown() {
  shutting_down_.store(true);
  ring_shards();
}

void Fabric::note_shard_finished() {
  if (finished_.fetch_add(1) + 1 == shards()) ring_shards();
}

void Fabric::ring_shards() {
  for (Port& each : ports_) each.doorbell.ring();
}

}  // namespace switchyard
