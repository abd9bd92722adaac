#include "dataplane/views/seen_topics.h"

#include "dataplane/base/hash.h"

namespace switchyard::views {

void SeenTopics::clear() {
  constexpr std::size_t kFirstSlots = 128;
  texts_.clear();
  entries_.clear();
  slots_.assign(kFirstSlots, 0);
}

bool SeenTopics::contains(Bytes topic) {
  const std::size_t mask = slots_.size() - 1;
  hash_ = static_cast<std::uint32_t>(hash_of(topic, seed_));
  for (slot_ = hash_ & mask; slots_[slot_] != 0; slot_ = (slot_ + 1) & mask) {
    const Entry& entry = entries_[slots_[slot_] - 1];
    if (entry.hash == hash_ && Bytes(texts_).substr(entry.offset, entry.size) == topic) return true;
  }
  return false;
}

void SeenTopics::add(Bytes topic) {
  entries_.push_back({texts_.size(), static_cast<std::uint32_t>(topic.size()), hash_});
  texts_ += topic;
  slots_[slot_] = static_cast<std::uint32_t>(entries_.size());
  if (2 * entries_.size() > slots_.size()) grow();
}

void SeenTopics::grow() {
  slots_.assign(4 * slots_.size(), 0);
  const std::size_t mask = slots_.size() - 1;
  std::uint32_t number = 0;
  for (const Entry& entry : entries_) {
    std::size_t slot = entry.hash & mask;
    while (slots_[slot] != 0) slot = (slot + 1) & mask;
    slots_[slot] = ++number;
  }
}

}  // namespace switchyard::views
