// Bytes that are gathered, used and cleared. It keeps its memory, so a reused one does not
// allocate. One thread at a time.
#pragma once

#include <algorithm>
#include <memory>

#include "dataplane/base/bytes.h"

namespace switchyard::framing {

class Scratch {
 public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  char* data() { return block_.get(); }
  Bytes bytes() const { return {block_.get(), size_}; }

  // Room behind the end, for `commit` to add. Making it may move the bytes that are there.
  char* room_for(std::size_t more) {
    if (size_ + more > capacity_) {
      capacity_ = std::max(size_ + more, 2 * capacity_);
      auto block = std::make_unique_for_overwrite<char[]>(capacity_);
      put(block.get(), bytes());
      block_ = std::move(block);
    }
    return block_.get() + size_;
  }
  void commit(std::size_t count) { size_ += count; }
  void append(Bytes more) {
    put(room_for(more.size()), more);
    commit(more.size());
  }

  void clear() {
    size_ = 0;
    if (capacity_ > kMostKept) *this = {};
  }

 private:
  static constexpr std::size_t kMostKept = 4 * kMiB;

  std::unique_ptr<char[]> block_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace switchyard::framing
