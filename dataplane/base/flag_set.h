// Flags that any thread may raise and one thread takes, so that it need not look at every source
// of work. All is seq_cst: a source publishes and then raises, the taker lowers and then reads, and
// one of the two sees the other.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>

#include "dataplane/base/bytes.h"

namespace switchyard {

class alignas(kCacheLine) FlagSet {
 public:
  static constexpr std::size_t kMostFlags = 1024;

  explicit FlagSet(std::size_t flags) : used_((flags + kWordBits - 1) / kWordBits) {}

  void raise(std::size_t flag) {
    std::atomic<std::uint64_t>& word = words_[flag / kWordBits];
    const std::uint64_t bit = std::uint64_t{1} << flag % kWordBits;
    if ((word.load() & bit) == 0) word.fetch_or(bit);
  }

  bool any() const {
    return std::ranges::any_of(std::span(words_).first(used_),
                               [](const auto& word) { return word.load() != 0; });
  }

  // Lowers the flags that are up, and gives each to `visit`, the lowest first.
  template <typename Visit>
  void take(Visit visit) {
    for (std::size_t at = 0; at < used_; ++at) {
      if (words_[at].load() == 0) continue;
      for (std::uint64_t bits = words_[at].exchange(0); bits != 0; bits &= bits - 1)
        visit(at * kWordBits + std::countr_zero(bits));
    }
  }

 private:
  static constexpr std::size_t kWordBits = 64;

  const std::size_t used_;  // Words.
  std::array<std::atomic<std::uint64_t>, kMostFlags / kWordBits> words_{};
};

}  // namespace switchyard
