// One shard's memory for messages, queues and buffers: free lists in front of the heap, and a count
// of what is in use against the shard's budget. That shard's thread only.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <new>

#include "dataplane/base/bytes.h"

namespace switchyard {

class Pool {
 public:
  explicit Pool(std::size_t budget_bytes) : budget_(budget_bytes) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  // Never fails: whoever could take without bound asks `room()` first.
  char* take(std::size_t size) {
    size = rounded(size);
    used_ += size;
    if (size > kLargestCached) return static_cast<char*>(::operator new(size));
    FreeBlock*& head = free_[class_of(size)];
    if (head == nullptr) [[unlikely]]
      return static_cast<char*>(::operator new(size));
    FreeBlock* const block = head;
    head = block->next;
    prefetch_line(head);
    cached_ -= size;
    return reinterpret_cast<char*>(block);
  }

  void give_back(void* block, std::size_t size) {
    size = rounded(size);
    used_ -= size;
    if (size > kLargestCached || cached_ >= kMostCached) [[unlikely]]
      return release(block, size);
    FreeBlock*& head = free_[class_of(size)];
    head = new (block) FreeBlock{head};
    cached_ += size;
  }

  // What a request for `size` bytes really gets: units of 32, then four steps to each doubling.
  static constexpr std::size_t rounded(std::size_t size) {
    if (size > kLargestCached) return size;
    const std::size_t step = kUnit << shift_of(size);
    return (size + step - 1) & ~(step - 1);
  }

  std::size_t budget() const { return budget_; }
  void set_budget(std::size_t bytes) { budget_ = bytes; }
  std::size_t used() const { return used_; }
  std::size_t room() const { return used_ < budget_ ? budget_ - used_ : 0; }

  // Whether what is kept for long may take `size` more, and still leave an eighth to the queues.
  bool can_spare(std::size_t size) const { return size + budget_ / 8 <= room(); }

  // Hands the free lists back to the heap. Once a burst is over, that hands its own to the kernel.
  void trim();

 private:
  friend class Charge;

  static constexpr std::size_t kUnit = 32;
  static constexpr std::size_t kLargestCached = 128 * kKiB;
#ifdef SWITCHYARD_ADDRESS_SANITIZER
  static constexpr std::size_t kMostCached = 0;  // So that a use after `give_back` is caught.
#else
  static constexpr std::size_t kMostCached = 16 * kMiB;
#endif

  struct FreeBlock {
    FreeBlock* next;
  };

  static constexpr std::size_t shift_of(std::size_t size) {
    return std::bit_width((size - 1) / kUnit | 7) - 3;
  }
  static constexpr std::size_t class_of(std::size_t size) {
    return 4 * shift_of(size) + ((size - 1) / kUnit >> shift_of(size));
  }

  void release(void* block, std::size_t size);

  std::size_t budget_;
  std::size_t released_ = 0;  // To the heap, since that last gave anything to the kernel.
  std::size_t released_at_trim_ = 0;
  std::size_t used_ = 0;
  std::size_t cached_ = 0;
  std::array<FreeBlock*, 48> free_{};
};

// Counts bytes against a pool's budget for as long as it lives.
class Charge {
 public:
  explicit Charge(Pool& pool) : pool_(pool) {}
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge() { set(0); }

  std::size_t bytes() const { return bytes_; }
  void set(std::size_t bytes) {
    pool_.used_ += bytes - bytes_;
    bytes_ = bytes;
  }

 private:
  Pool& pool_;
  std::size_t bytes_ = 0;
};

}  // namespace switchyard
