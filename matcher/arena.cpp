#include "matcher/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace switchyard::matcher {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kLargestShared = kHugePage / 4;  // Larger blocks get a region of their own.

struct SizeClass {
  std::size_t index;
  std::size_t size;
};

// Whole cache lines up to eight, then four steps to each doubling.
SizeClass class_of(std::size_t size) {
  const std::size_t lines = (size - 1) / Arena::kAlignment;
  const std::size_t shift = lines < 8 ? 0 : std::bit_width(lines) - 3;
  return {4 * shift + (lines >> shift), ((lines >> shift) + 1) * Arena::kAlignment << shift};
}

}  // namespace

Arena::~Arena() {
  for (const Region& region : regions_) munmap(region.start, region.size);
}

void* Arena::take(std::size_t size) {
  in_use_ += size;
  if (size > kLargestShared) return map(size);
  const SizeClass kind = class_of(size);
  if (FreeBlock* block = free_[kind.index]) {
    free_[kind.index] = block->next;
    return block;
  }
  if (kind.size > left_) {
    next_ = static_cast<char*>(map(kHugePage));
    left_ = kHugePage;
  }
  left_ -= kind.size;
  next_ += kind.size;
  return next_ - kind.size;
}

void Arena::give_back(void* block, std::size_t size) {
  in_use_ -= size;
  if (size > kLargestShared) {
    const auto region = std::find_if(regions_.begin(), regions_.end(),
                                     [&](const Region& each) { return each.start == block; });
    munmap(region->start, region->size);
    regions_.erase(region);
    return;
  }
  FreeBlock*& head = free_[class_of(size).index];
  head = new (block) FreeBlock{head};
}

// Maps a huge page more than is needed, and trims the ends so that the region starts on one.
void* Arena::map(std::size_t size) {
  constexpr std::size_t kLargestSmallPage = std::size_t{64} << 10;
  size = (size + kLargestSmallPage - 1) / kLargestSmallPage * kLargestSmallPage;
  void* const mapped =
      mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(mapped) % kHugePage;
  char* const start = static_cast<char*>(mapped) + lead;
  if (lead != 0) munmap(mapped, lead);
  munmap(start + size, kHugePage - lead);
  madvise(start, size, MADV_HUGEPAGE);
  regions_.push_back({start, size});
  return start;
}

}  // namespace switchyard::matcher
