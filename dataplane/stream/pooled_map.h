// A hash map from 64-bit keys, whose values have fixed addresses in a shard's pool. Unlike an
// `IndexTable` it keeps its slots while it is empty. The pool's thread only.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "dataplane/base/pooled.h"

namespace switchyard::stream {

// Spreads a number's bits. Clients choose keys, so the seed is secret.
struct Scrambler {
  std::uint64_t operator()(std::uint64_t value) const noexcept {
    value = (value ^ seed) * 0x9E37'79B9'7F4A'7C15;
    value = (value ^ value >> 32) * 0xD6E8'FEB8'6659'FD93;
    return value ^ value >> 32;
  }

  std::uint64_t seed;
};

template <typename T>
class PooledMap : public std::unordered_map<std::uint64_t, T, Scrambler, std::equal_to<>,
                                            PoolAllocator<std::pair<const std::uint64_t, T>>> {
 public:
  PooledMap(Pool& pool, std::uint64_t seed)
      : PooledMap::unordered_map(0, Scrambler{seed}, {}, typename PooledMap::allocator_type(pool)) {
  }
};

}  // namespace switchyard::stream
