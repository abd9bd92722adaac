// Frees what the writer has unlinked, once every reader has passed a quiescent state. A reader is
// quiescent whenever it is outside a batch, so one that sleeps holds nothing back.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "matcher/arena.h"

namespace switchyard::matcher {

class Reclaimer {
 public:
  Reclaimer(Arena& arena, std::size_t readers) : arena_(arena), readers_(readers) {}

  // Reader `reader` only. Both are wait-free, and write only that reader's own cache line.
  void enter(std::size_t reader) {
    // Pairs with `collect`, all seq_cst: either the writer sees this store, or the second load
    // sees the writer's new epoch and with it every unlinking that came before.
    readers_.at(reader).epoch.store(epoch_.load());
    static_cast<void>(epoch_.load());
  }
  void leave(std::size_t reader) {
    // Release: this reader's loads come before the freeing that `collect` does after seeing it.
    readers_[reader].epoch.store(kQuiescent, std::memory_order_release);
  }

  // Writer only.
  Arena& arena() { return arena_; }
  void retire(const void* block, std::size_t size);
  // Frees what it can, and returns how many blocks still wait.
  std::size_t collect();

 private:
  static constexpr std::uint64_t kQuiescent = UINT64_MAX;

  struct alignas(Arena::kAlignment) Reader {
    std::atomic<std::uint64_t> epoch{kQuiescent};
  };
  struct Retired {
    const void* block;
    std::size_t size;
    std::uint64_t epoch;
  };

  alignas(Arena::kAlignment) std::atomic<std::uint64_t> epoch_{0};
  Arena& arena_;
  std::vector<Reader> readers_;
  alignas(Arena::kAlignment) std::deque<Retired> retired_;
};

}  // namespace switchyard::matcher
