// A first-in, first-out ring that grows from a pool, and holds no memory while it is empty. Its
// owner sets the bound. The pool's thread only.
#pragma once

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
      grow();
    return *std::construct_at(&(*this)[size_++], std::move(item));
  }

  void pop() {
    std::destroy_at(&front());
    ++head_;
    if (--size_ == 0) release();
  }

  void clear() {
    while (!empty()) pop();
  }

 private:
  static constexpr std::uint32_t kFirstCapacity = 16;

  void grow() {
    const std::uint32_t capacity = capacity_ == 0 ? kFirstCapacity : 2 * capacity_;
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
