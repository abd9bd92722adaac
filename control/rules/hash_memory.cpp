#include "control/rules/hash_memory.h"

#include <sys/mman.h>

namespace switchyard {

std::uint8_t* HashMemory::at_least(std::size_t bytes) {
  if (bytes <= mapping_.size()) return mapping_.data();
  release();
  void* const start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  // Argon2 reads at random, and with small pages would push a shard's entries out of the TLB.
  madvise(start, bytes, MADV_HUGEPAGE);
  mapping_ = {static_cast<std::uint8_t*>(start), bytes};
  return mapping_.data();
}

void HashMemory::release() {
  if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
  mapping_ = {};
}

}  // namespace switchyard
