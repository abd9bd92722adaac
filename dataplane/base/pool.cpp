#include "dataplane/base/pool.h"

#include <utility>

#include "dataplane/base/assert.h"

// Null in a build without mimalloc, which otherwise keeps what a thread has freed until that thread
// next allocates much.
extern "C" [[gnu::weak]] void mi_collect(bool force);

namespace switchyard {

Pool::~Pool() {
  static_assert(class_of(kLargestCached) < std::tuple_size_v<decltype(free_)>);
  SWITCHYARD_ASSERT(used_ == 0);
  trim();
}

void Pool::trim() {
  for (FreeBlock*& head : free_) {
    while (head != nullptr) ::operator delete(std::exchange(head, head->next));
  }
  released_ += std::exchange(cached_, 0);
  constexpr std::size_t kBurst = 4 * kMiB;
  const std::size_t before = std::exchange(released_at_trim_, released_);
  const bool is_over = released_ - before < kBurst / 16;
  if (released_ < kBurst || !is_over || mi_collect == nullptr) return;
  mi_collect(true);
  released_ = released_at_trim_ = 0;
}

void Pool::release(void* block, std::size_t size) {
  released_ += size;
  ::operator delete(block);
}

}  // namespace switchyard
