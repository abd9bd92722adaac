// Contiguous bytes from a pool, added at the back and taken from the front. It holds no memory
// while it is empty. The pool's thread only.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "dataplane/base/pool.h"

namespace switchyard {

class Buffer {
 public:
  explicit Buffer(Pool& pool) : pool_(&pool) {}
  Buffer(Pool& pool, Bytes bytes) : pool_(&pool) { append(bytes); }
  Buffer(Buffer&& other) noexcept
      : pool_(other.pool_), block_(std::exchange(other.block_, nullptr)),
        begin_(std::exchange(other.begin_, 0)), end_(std::exchange(other.end_, 0)),
        capacity_(std::exchange(other.capacity_, 0)) {}
  Buffer& operator=(Buffer&&) = delete;
  ~Buffer() { clear(); }

  bool empty() const { return begin_ == end_; }
  std::size_t size() const { return end_ - begin_; }
  std::size_t spare() const { return capacity_ - end_; }
  Bytes bytes() const { return {block_ + begin_, size()}; }

  // Makes room for `more` bytes, which may move those that are there.
  void reserve(std::size_t more) {
    if (more <= spare()) return;
    const std::size_t kept = size();
    const std::size_t capacity = Pool::rounded(kept + more);
    char* const block = pool_->take(capacity);
    put(block, bytes());
    clear();
    block_ = block;
    end_ = static_cast<std::uint32_t>(kept);
    capacity_ = static_cast<std::uint32_t>(capacity);
  }

  // Adds `more` bytes for the caller to fill.
  char* extend(std::size_t more) {
    if (more > spare()) reserve(std::max(more, size()));
    end_ += static_cast<std::uint32_t>(more);
    return block_ + end_ - more;
  }
  void append(Bytes bytes) { put(extend(bytes.size()), bytes); }

  void consume(std::size_t count) {
    begin_ += static_cast<std::uint32_t>(count);
    if (empty()) clear();
  }

  void clear() {
    if (block_ != nullptr) pool_->give_back(std::exchange(block_, nullptr), capacity_);
    begin_ = end_ = capacity_ = 0;
  }

 private:
  Pool* pool_;
  char* block_ = nullptr;
  std::uint32_t begin_ = 0;
  std::uint32_t end_ = 0;
  std::uint32_t capacity_ = 0;
};

}  // namespace switchyard
