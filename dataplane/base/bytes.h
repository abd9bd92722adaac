// A view of bytes, and unaligned access to them. Any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

namespace switchyard {

using Bytes = std::string_view;

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
inline constexpr std::size_t kCacheLine = 64;

template <typename T>
T load(const char* from) {
  static_assert(std::is_trivially_copyable_v<T>);
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
Bytes bytes_of(const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// GCC takes a function that only prefetches for one without any effect, and drops the calls to it.
inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

template <typename T>
void prefetch(const T& object) {
  for (std::size_t at = 0; at < sizeof object; at += kCacheLine)
    prefetch_line(reinterpret_cast<const char*>(&object) + at);
}

// Copies `bytes` to `to`, and returns the end of the copy.
inline char* put(char* to, Bytes bytes) {
  if (!bytes.empty()) std::memcpy(to, bytes.data(), bytes.size());
  return to + bytes.size();
}

}  // namespace switchyard
