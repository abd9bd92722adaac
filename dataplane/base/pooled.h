// Standard containers whose memory comes from a shard's pool, and counts against its budget. The
// pool's thread only.
#pragma once

#include <list>
#include <map>
#include <unordered_map>

#include "dataplane/base/hash.h"
#include "dataplane/base/pool.h"

namespace switchyard {

template <typename T>
struct PoolAllocator {
  using value_type = T;

  PoolAllocator(Pool& source) : pool(&source) {}
  template <typename Other>
  PoolAllocator(const PoolAllocator<Other>& other) : pool(other.pool) {}

  T* allocate(std::size_t count) { return reinterpret_cast<T*>(pool->take(sizeof(T[1]) * count)); }
  void deallocate(T* items, std::size_t count) { pool->give_back(items, sizeof(T[1]) * count); }
  bool operator==(const PoolAllocator&) const = default;

  Pool* pool;
};

using PooledText = std::basic_string<char, std::char_traits<char>, PoolAllocator<char>>;

template <typename T>
using PooledList = std::list<T, PoolAllocator<T>>;

template <typename Key, typename T, typename Order = std::less<>>
using PooledTree = std::map<Key, T, Order, PoolAllocator<std::pair<const Key, T>>>;

// Clients choose the text, so the seed is secret.
struct TextHasher {
  using is_transparent = void;
  std::size_t operator()(Bytes text) const { return hash_of(text, seed); }

  std::uint64_t seed;
};

template <typename T>
class PooledTextMap : public std::unordered_map<PooledText, T, TextHasher, std::equal_to<>,
                                                PoolAllocator<std::pair<const PooledText, T>>> {
 public:
  PooledTextMap(Pool& pool, std::uint64_t seed)
      : PooledTextMap::unordered_map(0, TextHasher{seed}, {}, pool) {}

  template <typename... Arguments>
  auto add(Bytes key, Arguments&&... arguments) {
    return this
        ->try_emplace(PooledText(key, this->get_allocator()), std::forward<Arguments>(arguments)...)
        .first;
  }
};

}  // namespace switchyard
