#include "dataplane/shard/view_lookups.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

constexpr std::size_t kMostAnswerBytes = 256 * kKiB;

}  // namespace

ViewLookups::ViewLookups(Shard& shard)
    : shard_(shard), answers_(shard.pool, shard.fabric.settings.seed) {}

std::optional<Bytes> ViewLookups::find(Bytes topic) {
  const ShardIndex owner = shard_.fabric.owner_of(topic);
  if (owner == shard_.index) return shard_.retained.payload_of(topic);
  if (const auto known = answers_.find(topic); known != answers_.end())
    return known->second.bytes();
  if (bytes_ > kMostAnswerBytes) forget();
  asked_ = topic;
  is_waiting_ = true;
  shard_.outbox.send(owner, record::Lookup{}, topic);
  return {};
}

void ViewLookups::forget() {
  if (std::exchange(bytes_, 0) != 0) answers_.clear();
}

void ViewLookups::receive(const record::Lookup& /*lookup*/, Bytes topic, ShardIndex from) {
  shard_.outbox.send(from, record::LookedUp{}, shard_.retained.payload_of(topic));
}

void ViewLookups::receive(const record::LookedUp& /*answer*/, Bytes payload) {
  answers_.add(asked_, shard_.pool, payload);
  bytes_ += 128 + asked_.size() + payload.size();
  is_waiting_ = false;
}

}  // namespace switchyard
