// Bytes that are gathered, used and cleared. It keeps its memory, so a reused one does not
// allocate. One thread at a time.
#pragma once

#include <algorithm>
#include <memory>

#include "dataplane/base/bytes.h"

namespace switchyard::framing {

// Copies whole records, between buffers that begin near the start of a page.
// Above about 2 KiB glibc copies with `rep movsb`. On AMD's Zen 3 that is 25 times slower when the
// destination lies 1 to 31 bytes further into its page than the source, which is just where a
// record's header puts it. Smaller slices take glibc's vector loop.
inline void copy_records(char* to, Bytes bytes) {
  constexpr std::size_t kSlice = 2 * kKiB;
  constexpr std::uintptr_t kPage = 4 * kKiB;
  const std::uintptr_t lead =
      (reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(bytes.data())) %
      kPage;
  const std::size_t slice = lead < kCacheLine ? kSlice : bytes.size();
  for (std::size_t at = 0; at < bytes.size(); at += slice) put(to + at, bytes.substr(at, slice));
}

class ScratchBuffer {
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
