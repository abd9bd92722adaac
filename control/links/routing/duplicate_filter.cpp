#include "control/links/routing/duplicate_filter.h"

namespace switchyard::links {

bool DuplicateFilter::insert(MessageId id) {
  const std::uint64_t place = id.sequence % kBlockMessages;
  const MessageId first{id.origin, id.sequence - place};
  auto block = blocks_.find(first);
  if (block == blocks_.end()) {
    restore(first, {by_age_.empty() ? 0 : by_age_.rbegin()->first + 1});
    if (blocks_.size() > most_blocks_) {
      const MessageId oldest = by_age_.begin()->second;
      by_age_.erase(by_age_.begin());
      blocks_.erase(oldest);
      changed_.insert(oldest);
    }
    block = blocks_.find(first);
  }
  std::uint64_t& word = block->second.bits[place / 64];
  const std::uint64_t bit = std::uint64_t{1} << place % 64;
  if ((word & bit) != 0) return false;
  word |= bit;
  changed_.insert(first);
  return true;
}

void DuplicateFilter::restore(MessageId first, const Block& block) {
  blocks_[first] = block;
  by_age_.emplace(block.age, first);
}

}  // namespace switchyard::links
