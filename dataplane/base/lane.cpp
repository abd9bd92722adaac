#include "dataplane/base/lane.h"

#include <algorithm>
#include <utility>

namespace switchyard {

LaneSender::~LaneSender() {
  for (; reclaimed_ != published_; ++reclaimed_)
    free_chain(lane_.slots_[reclaimed_ % Lane::kSlots]);
  free_chain(first_);
}

// Blocks double within a turn, so that a quiet lane takes little and a busy one few.
void LaneSender::add_block(std::size_t size) {
  const std::size_t largest = std::min(limit_bytes_ / 4, 64 * kKiB);
  const std::size_t usual =
      last_ == nullptr ? kFirstBlockBytes : std::min<std::size_t>(2 * last_->capacity, largest);
  const std::size_t bytes = Pool::rounded(std::max(usual, sizeof(Block) + size));
  auto* const block =
      new (pool_.take(bytes)) Block{nullptr, 0, static_cast<std::uint32_t>(bytes - sizeof(Block))};
  (last_ == nullptr ? first_ : last_->next) = block;
  last_ = block;
  bytes_ += bytes;
}

void LaneSender::free_chain(Block* block) {
  while (block != nullptr) {
    const std::size_t bytes = sizeof(Block) + block->capacity;
    bytes_ -= bytes;
    pool_.give_back(std::exchange(block, block->next), bytes);
  }
}

void LaneSender::publish() {
  lane_.slots_[published_ % Lane::kSlots] = std::exchange(first_, nullptr);
  last_ = nullptr;
  lane_.published_.store(++published_);
  if (lane_.flags_ != nullptr) lane_.flags_->raise(lane_.flag_);
}

bool LaneSender::exchange(bool watch) {
  const std::uint64_t consumed = lane_.consumed_.load();
  bool moved = consumed != reclaimed_;
  for (; reclaimed_ != consumed; ++reclaimed_) free_chain(lane_.slots_[reclaimed_ % Lane::kSlots]);

  if (first_ != nullptr && published_ - reclaimed_ < Lane::kSlots) {
    publish();
    lane_.receiver_.ring();
    moved = true;
  }
  const bool waits = reclaimed_ != published_ && (watch || congested() || first_ != nullptr);
  if (waits != waits_) lane_.sender_waits_.store(waits_ = waits);
  return moved;
}

}  // namespace switchyard
