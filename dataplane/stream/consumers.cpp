#include "dataplane/stream/consumers.h"

#include <algorithm>

#include "dataplane/stream/pooled_map.h"

namespace switchyard::stream {
namespace {

constexpr std::size_t kKeySlots = 16'384;
constexpr std::uint16_t kUnknownOwner = UINT16_MAX;

}  // namespace

bool Consumers::is_full() const {
  const bool is_exclusive = context_.subscription->type == SubscriptionType::exclusive;
  return members_.size() >= (is_exclusive ? 1 : context_.limits.consumers);
}

std::optional<ConsumerId> Consumers::join(Credit credit) {
  if (is_full()) return {};
  if (free_.empty()) {
    free_.push_back(static_cast<ConsumerId>(all_.size()));
    all_.emplace_back().id = free_.back();
  }
  Consumer& consumer = all_[free_.back()];
  free_.pop_back();
  consumer.salt = Scrambler{0}(++joins_);
  consumer.credit = credit;
  consumer.has_left = false;
  consumer.history = {};
  admit(consumer);
  return consumer.id;
}

bool Consumers::grant_puller(Credit credit) {
  Consumer& puller = all_[kPuller];
  if (!puller.is_member && is_full()) return false;
  puller.credit = credit;
  puller.held = 0;
  puller.held_bytes = 0;
  puller.has_suspect = false;
  if (!puller.is_member) admit(puller);
  note_room(puller);
  return true;
}

void Consumers::admit(Consumer& consumer) {
  consumer.is_member = true;
  members_.push_back(consumer.id);
  note_room(consumer);
  note_change();
}

void Consumers::retire(Consumer& consumer) {
  if (!std::exchange(consumer.is_member, false)) return;
  std::erase(members_, consumer.id);
  consumer.queue.clear();
  note_room(consumer);
  note_change();
}

void Consumers::leave(Consumer& consumer) {
  retire(consumer);
  consumer.has_left = true;
  if (consumer.held == 0 && consumer.id != kPuller) free_.push_back(consumer.id);
}

void Consumers::charge(Consumer& consumer, DeliveryTag tag) {
  ++consumer.held;
  consumer.held_bytes += tag.bytes;
  if (!consumer.has_room()) note_room(consumer);
}

void Consumers::refund(Consumer& consumer, DeliveryTag tag) {
  if (consumer.id == kPuller) return;
  const bool had_room = consumer.has_room();
  --consumer.held;
  consumer.held_bytes -= tag.bytes;
  if (!had_room) note_room(consumer);
  if (consumer.has_left && consumer.held == 0) free_.push_back(consumer.id);
}

void Consumers::set_has_suspect(Consumer& consumer, bool has_suspect) {
  consumer.has_suspect = has_suspect;
  note_room(consumer);
}

void Consumers::note_room(Consumer& consumer) {
  if (consumer.has_room()) {
    open.push_back(consumer);
    due.push_back(consumer);
  } else {
    decltype(open)::remove(consumer);
  }
}

void Consumers::note_change() {
  has_changed_ = true;
  owners_.clear();
}

Consumer* Consumers::owner_of(std::uint64_t chain) {
  if (members_.size() <= 1) return members_.empty() ? nullptr : &all_[members_[0]];
  if (context_.ordering() == Ordering::partition) {
    // The puller comes and goes, so it is only ever a standby.
    if (!all_[kPuller].is_member) return &all_[members_[chain % members_.size()]];
    const std::size_t index = chain % (members_.size() - 1);
    const auto puller = std::find(members_.begin(), members_.end(), kPuller) - members_.begin();
    return &all_[members_[index + (index >= static_cast<std::size_t>(puller) ? 1 : 0)]];
  }
  // Rendezvous hashing: a key moves only to a member that joins, or from one that leaves.
  if (owners_.empty()) owners_.assign(kKeySlots, kUnknownOwner);
  std::uint16_t& owner = owners_[chain % kKeySlots];
  if (owner == kUnknownOwner) {
    std::uint64_t highest = 0;
    for (std::size_t index = 0; index < members_.size(); ++index) {
      const std::uint64_t score = Scrambler{all_[members_[index]].salt}(chain % kKeySlots);
      if (score < highest) continue;
      highest = score;
      owner = static_cast<std::uint16_t>(index);
    }
  }
  return &all_[members_[owner]];
}

}  // namespace switchyard::stream
