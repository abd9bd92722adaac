#include "matcher/reclaimer.h"

#include <algorithm>

namespace switchyard::matcher {

void Reclaimer::retire(const void* block, std::size_t size) {
  // Relaxed: only this thread writes the epoch.
  retired_.push_back({block, size, epoch_.load(std::memory_order_relaxed)});
}

std::size_t Reclaimer::collect() {
  if (retired_.empty()) return 0;
  // Seq_cst, paired with `enter`. A reader that entered in a later epoch than a block was retired
  // in cannot have found that block.
  std::uint64_t oldest = epoch_.fetch_add(1) + 1;
  for (const Reader& reader : readers_) oldest = std::min(oldest, reader.epoch.load());
  for (; !retired_.empty() && retired_.front().epoch < oldest; retired_.pop_front()) {
    arena_.give_back(const_cast<void*>(retired_.front().block), retired_.front().size);
  }
  return retired_.size();
}

}  // namespace switchyard::matcher
