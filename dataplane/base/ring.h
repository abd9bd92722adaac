// A first-in, first-out ring that grows from a pool, and holds no memory while it is empty. Its
// owner sets the bound. The pool's thread only.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>

#include "dataplane/base/pool.h"

namespace switchyard {

template <typename T>
class Ring {
 public:
  explicit Ring(Pool& pool) : pool_(pool) {}
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() { clear(); }

  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  T& operator[](std::size_t index) { return items_[(head_ + index) & (capacity_ - 1)]; }
  T& front() { return (*this)[0]; }

  T& push(T item) {
    if (size_ == capacity_) [[unlikely]]
      grow(size_ + 1);
    return *new (&(*this)[size_++]) T(std::move(item));
  }
  template <typename Make>
  void push_many(std::uint32_t count, Make make) {
    if (size_ + count > capacity_) [[unlikely]]
      grow(size_ + count);
    const std::uint32_t mask = capacity_ - 1;
    for (std::uint32_t at = head_ + size_, end = at + count; at != end; ++at)
      new (&items_[at & mask]) T(make());
    size_ += count;
  }

  // At least one.
  void pop(std::uint32_t count = 1) {
    for (std::uint32_t index = 0; index < count; ++index) std::destroy_at(&(*this)[index]);
    head_ += count;
    size_ -= count;
    if (size_ == 0) release();
  }
  void clear() {
    if (!empty()) pop(size_);
  }

 private:
  static constexpr std::uint32_t kFirstCapacity = 16;

  [[gnu::noinline]] void grow(std::size_t least) {
    const std::uint32_t capacity =
        std::max(kFirstCapacity, std::bit_ceil(static_cast<std::uint32_t>(least)));
    T* const items = reinterpret_cast<T*>(pool_.take(capacity * sizeof(T)));
    for (std::size_t index = 0; index < size_; ++index) {
      std::construct_at(&items[index], std::move((*this)[index]));
      std::destroy_at(&(*this)[index]);
    }
    if (capacity_ != 0) release();
    items_ = items;
    capacity_ = capacity;
  }

  void release() {
    pool_.give_back(items_, capacity_ * sizeof(T));
    head_ = capacity_ = 0;
  }

  Pool& pool_;
  T* items_ = nullptr;
  std::uint32_t head_ = 0;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = 0;
};

}  // namespace switchyard
