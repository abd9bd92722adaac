// A compact map from 32-bit keys to 32-bit values, eight bytes a slot. A key may repeat, so it can
// be the hash of something larger. It holds no memory while it is empty. One thread.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "dataplane/base/bytes.h"

namespace switchyard {

class IndexTable {
 public:
  static constexpr std::uint32_t kVacant = UINT32_MAX;

  struct Entry {
    std::uint32_t key = 0;
    std::uint32_t value = kVacant;
  };

  std::size_t size() const { return size_; }

  // Entries move when the table changes.
  template <typename Predicate>
  Entry* find(std::uint32_t key, Predicate is_wanted) const {
    if (size_ == 0) return nullptr;
    for (std::uint32_t at = home_of(key);; at = next(at)) {
      Entry& entry = slots_[at];
      if (entry.value == kVacant) return nullptr;
      if (entry.key == key && is_wanted(entry.value)) return &entry;
    }
  }
  Entry* find(std::uint32_t key) const {
    return find(key, [](std::uint32_t) { return true; });
  }

  void prefetch(std::uint32_t key) const {
    if (size_ != 0) prefetch_line(&slots_[home_of(key)]);
  }

  void insert(std::uint32_t key, std::uint32_t value);
  void erase(Entry& entry);

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const Entry& entry : std::span(slots_.get(), capacity_)) {
      if (entry.value != kVacant) visit(entry);
    }
  }

 private:
  std::uint32_t home_of(std::uint32_t key) const {
    return static_cast<std::uint32_t>(key * 0x9E37'79B9'7F4A'7C15 >> 32) & (capacity_ - 1);
  }
  std::uint32_t next(std::uint32_t at) const { return (at + 1) & (capacity_ - 1); }
  void place(Entry entry);
  void resize(std::uint32_t capacity);

  std::unique_ptr<Entry[]> slots_;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = 0;
};

}  // namespace switchyard
