// Objects at fixed addresses, named by ids that go stale when the object goes, so that an id may
// safely wait in a queue or on another shard. One thread.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "dataplane/base/assert.h"
#include "dataplane/base/bytes.h"
#include "dataplane/base/huge_pages.h"

namespace switchyard {

inline constexpr unsigned kSlabIndexBits = 26;
inline constexpr unsigned kSlabGenerationBits = 24;

template <typename T>
struct Id {
  std::uint32_t index = 0;
  std::uint32_t generation = 0;  // Odd for every object, so the default id names none.

  explicit operator bool() const { return generation != 0; }
  auto operator<=>(const Id&) const = default;
};

template <typename To, typename From>
Id<To> id_cast(Id<From> id) {
  return {id.index, id.generation};
}

template <typename T>
class Slab {
 public:
  static constexpr std::size_t kMaxSize = std::size_t{1} << kSlabIndexBits;

  Slab() = default;
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;
  ~Slab() {
    for_each([](T& object) { std::destroy_at(&object); });
    for (std::size_t index = 0; index < std::min(chunks_.size(), kHeapChunks); ++index)
      ::operator delete(chunks_[index], kAlignment);
  }

  std::size_t size() const { return size_; }

  template <typename... Arguments>
  T& emplace(Arguments&&... arguments) {
    Slot& chosen = take_slot();
    chosen.generation = next_generation(chosen.generation);
    ++size_;
    return *new (chosen.storage) T(std::forward<Arguments>(arguments)...);
  }

  // Slots are reused oldest first, which puts off the day when a generation comes round again.
  void erase(T& object) {
    std::destroy_at(&object);
    Slot& freed = slot_of(object);
    freed.generation = next_generation(freed.generation);
    const std::uint32_t index = freed.link;
    (size_-- == slots_ ? first_free_ : slot(last_free_).link) = index;
    last_free_ = index;
  }

  static Id<T> id_of(const T& object) { return {slot_of(object).link, slot_of(object).generation}; }

  T* find(Id<T> id) {
    if (id.index >= slots_ || id.generation % 2 == 0) return nullptr;
    return slot(id.index).generation == id.generation ? &at(id.index) : nullptr;
  }
  // The slot must hold an object.
  T& at(std::uint32_t index) { return *std::launder(reinterpret_cast<T*>(slot(index).storage)); }
  void prefetch(std::uint32_t index) { prefetch_line(&slot(index)); }

  // `visit` may erase the object that it is given.
  template <typename Visit>
  void for_each(Visit visit) {
    for (std::uint32_t index = 0; index < slots_; ++index) {
      if (slot(index).generation % 2 != 0) visit(at(index));
    }
  }

  // The same from slot `next` on, while `visit` returns true and for a bounded number of slots.
  // True once it has reached the end.
  template <typename Visit>
  bool visit_some(std::uint32_t& next, Visit visit) {
    for (const std::uint32_t end = std::min(slots_, next + kChunkSlots); next < end;) {
      if (const std::uint32_t index = next++; slot(index).generation % 2 != 0 && !visit(at(index)))
        break;
    }
    return next >= slots_;
  }

 private:
  static constexpr std::uint32_t kChunkSlots = 1024;
  static constexpr std::align_val_t kAlignment{kCacheLine};

  struct Slot {
    std::uint32_t generation;
    std::uint32_t link;  // Its own index while it is in use; else the next free slot.
    alignas(T) char storage[sizeof(T)];
  };

  // The first 8 MiB come from the heap, and the rest lie on huge pages, since among so many objects
  // nearly every one that is touched would miss the TLB.
  static constexpr std::size_t kChunkBytes = kChunkSlots * sizeof(Slot);
  static constexpr std::size_t kHeapChunks = 8 * kMiB / kChunkBytes;
  static constexpr std::size_t kChunksABlock = HugePages::rounded(4 * kChunkBytes) / kChunkBytes;

  static std::uint32_t next_generation(std::uint32_t generation) {
    return (generation + 1) % (1U << kSlabGenerationBits);
  }
  static Slot& slot_of(const T& object) {
    char* const storage = reinterpret_cast<char*>(const_cast<T*>(&object));
    return *reinterpret_cast<Slot*>(storage - offsetof(Slot, storage));
  }
  Slot& slot(std::uint32_t index) { return chunks_[index / kChunkSlots][index % kChunkSlots]; }

  Slot& take_slot() {
    if (size_ < slots_) {
      const std::uint32_t index = first_free_;
      first_free_ = std::exchange(slot(index).link, index);
      return slot(index);
    }
    SWITCHYARD_ASSERT(slots_ < kMaxSize);
    if (slots_ % kChunkSlots == 0) chunks_.push_back(static_cast<Slot*>(take_chunk()));
    Slot& fresh = *new (&slot(slots_)) Slot;
    fresh.generation = 0;
    fresh.link = slots_++;
    return fresh;
  }

  void* take_chunk() {
    if (chunks_.size() < kHeapChunks) return ::operator new(kChunkBytes, kAlignment);
    const std::size_t place = (chunks_.size() - kHeapChunks) % kChunksABlock;
    if (place == 0) blocks_.emplace_back(kChunksABlock * kChunkBytes);
    SWITCHYARD_ASSERT(blocks_.back().data() != nullptr);
    return blocks_.back().data() + place * kChunkBytes;
  }

  std::vector<Slot*> chunks_;
  std::uint32_t slots_ = 0;
  std::uint32_t size_ = 0;
  std::uint32_t first_free_ = 0;
  std::uint32_t last_free_ = 0;
  std::vector<HugePages> blocks_;
};

}  // namespace switchyard
