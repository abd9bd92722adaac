// An open-addressed set of words that one writer changes in place while readers probe it. It holds
// a node's children, or the values of a filter that has several.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "matcher/reclaimer.h"

namespace switchyard::matcher {

using Word = std::uint64_t;

// A word that the writer publishes and readers follow. Each release store pairs with the acquire
// load of any reader that sees it, so what the word points to is whole by then.
class SharedWord {
 public:
  Word get() const { return word_.load(std::memory_order_acquire); }
  void set(Word word) { word_.store(word, std::memory_order_release); }

 private:
  std::atomic<Word> word_{0};
};

// A table's address and size in one word, so that a reader goes straight to the slot it wants.
// A slot is `kEmpty`, which ends a probe, `kRemoved`, or a word of the owner's choosing.
class Table {
 public:
  static constexpr Word kEmpty = 0;
  static constexpr Word kRemoved = 2;
  // A probe starts at a multiple of this, so that a reader can take its first slots all at once.
  static constexpr std::size_t kBucket = 4;

  explicit Table(Word word) : word_(word) {}

  Word word() const { return word_; }
  explicit operator bool() const { return word_ != 0; }
  std::size_t mask() const { return (std::size_t{1} << (word_ >> kSizeShift)) - 1; }
  std::size_t start_of(std::uint64_t hash) const { return hash & mask() & ~(kBucket - 1); }
  std::span<SharedWord> slots() const {
    return {reinterpret_cast<SharedWord*>(header() + 1), mask() + 1};
  }
  static bool is_live(Word slot) { return slot != kEmpty && slot != kRemoved; }

  // One more word that the owner may keep with the table.
  bool has_annex() const { return (word_ & kHasAnnex) != 0; }
  Word annex() const { return has_annex() ? header()->annex.get() : 0; }

  // The rest is for the writer. `home` is the word that holds the table, or 0 for none yet.
  // `hash_of` recovers a live slot's hash when the table is rebuilt.
  struct Hasher {
    std::uint64_t (*hash_of)(Word slot, std::uint64_t seed);
    std::uint64_t seed;
    const void* (*text_of)(Word slot) = nullptr;  // What `hash_of` will read, if anything.
    std::uint64_t operator()(Word slot) const { return hash_of(slot, seed); }
  };

  std::size_t size() const { return word_ == 0 ? 0 : header()->live; }
  void prefetch_counts() const {
    if (word_ != 0) __builtin_prefetch(header());
  }
  Word any_live() const;

  template <typename Predicate>
  SharedWord* find(std::uint64_t hash, Predicate is_wanted) const {
    if (word_ == 0) return nullptr;
    for (std::size_t at = start_of(hash);; ++at) {
      SharedWord& slot = slots()[at & mask()];
      if (slot.get() == kEmpty) return nullptr;
      if (slot.get() != kRemoved && is_wanted(slot.get())) return &slot;
    }
  }

  static void add(SharedWord& home, Word slot, Hasher hasher, Reclaimer& reclaimer);
  static void remove(SharedWord& home, SharedWord& slot, Hasher hasher, Reclaimer& reclaimer);
  static void set_annex(SharedWord& home, Word annex);
  void retire(Reclaimer& reclaimer) const;

 private:
  static constexpr unsigned kSizeShift = 56;
  static constexpr Word kHasAnnex = Word{1} << 55;

  struct alignas(kBucket * sizeof(Word)) Header {
    std::uint32_t live = 0;
    std::uint32_t occupied = 0;  // Live and removed.
    SharedWord annex;
  };

  static std::size_t bytes_for(std::size_t slots) { return sizeof(Header) + slots * sizeof(Word); }
  static void rebuild(SharedWord& home, Hasher hasher, Reclaimer& reclaimer);
  Header* header() const { return reinterpret_cast<Header*>(word_ & (kHasAnnex - 1)); }
  void place(Word slot, std::uint64_t hash) const;

  Word word_;
};

}  // namespace switchyard::matcher
