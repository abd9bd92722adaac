// Bytes that are gathered, used and cleared. It keeps its memory, so a reused one does not
// allocate. One thread at a time.
#pragma once

#include <algorithm>
#include <memory>

#include "dataplane/framing/copy.h"

namespace switchyard::framing {

class Scratch {
 public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  char* data() { return start(); }
  Bytes bytes() const { return {start(), size_}; }

  // Room behind the end, for `commit` to add. Making it may move the bytes that are there.
  char* room_for(std::size_t more) {
    if (size_ + more > capacity_) {
      capacity_ = std::max(size_ + more, 2 * capacity_);
      auto block = std::make_unique_for_overwrite<char[]>(kMargin + capacity_);
      put(block.get() + kMargin, bytes());
      block_ = std::move(block);
    }
    return data() + size_;
  }
  void commit(std::size_t count) { size_ += count; }
  void append(Bytes more) {
    copy_records(room_for(more.size()), more);
    commit(more.size());
  }

  void clear() {
    size_ = 0;
    if (capacity_ > kMostKept) *this = {};
  }

 private:
  static constexpr std::size_t kMostKept = 4 * kMiB;
  // Large blocks begin on a page, as OpenSSL's buffers do. Starting well inside it keeps OpenSSL's
  // own copies, to here and from here, clear of the slow case that `copy_records` describes.
  static constexpr std::size_t kMargin = kKiB;

  char* start() const { return block_ != nullptr ? block_.get() + kMargin : nullptr; }

  std::unique_ptr<char[]> block_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace switchyard::framing
