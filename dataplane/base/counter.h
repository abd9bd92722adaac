// A number that one thread writes and any thread reads.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace switchyard {

// Relaxed throughout: nothing else is published through a counter.
class Counter {
 public:
  std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }
  void set(std::uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  // GCC takes the two atomic accesses for calls, and would leave this out of line.
  [[gnu::always_inline]] void add(std::uint64_t amount = 1) { set(get() + amount); }
  void subtract(std::uint64_t amount = 1) { set(get() - amount); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

// A counter for each value of an enum that ends with `count`.
template <typename Enum>
class Counters {
 public:
  Counter& operator[](Enum which) { return counters_[static_cast<std::size_t>(which)]; }
  const Counter& operator[](Enum which) const { return counters_[static_cast<std::size_t>(which)]; }

 private:
  std::array<Counter, static_cast<std::size_t>(Enum::count)> counters_;
};

}  // namespace switchyard
