#include "dataplane/view_engine/view_lookups.h"

#include "dataplane/retained/retained.h"

namespace switchyard {
namespace {

constexpr std::size_t kMostAnswerBytes = 256 * kKiB;

}  // namespace

std::optional<Bytes> ViewLookups::find(Bytes topic) {
  const ShardIndex owner = runtime_.fabric.owner_of(topic);
  if (owner == runtime_.index) return retained_.payload_of(topic);
  if (const auto known = answers_.find(topic); known != answers_.end())
    return known->second.bytes();
  if (bytes_ > kMostAnswerBytes) forget();
  SWITCHYARD_ASSERT(!is_waiting_);
  asked_ = topic;
  is_waiting_ = true;
  runtime_.outbox.send(owner, record::Lookup{}, topic);
  return {};
}

void ViewLookups::forget() {
  if (std::exchange(bytes_, 0) != 0) answers_.clear();
}

void ViewLookups::receive(const record::Lookup& /*lookup*/, Bytes topic, ShardIndex from) {
  runtime_.outbox.send(from, record::LookedUp{}, retained_.payload_of(topic));
}

void ViewLookups::receive(const record::LookedUp& /*answer*/, Bytes payload) {
  SWITCHYARD_ASSERT(is_waiting_);
  answers_.add(asked_, runtime_.pool, payload);
  bytes_ += 128 + asked_.size() + payload.size();
  is_waiting_ = false;
}

}  // namespace switchyard
