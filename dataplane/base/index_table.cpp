#include "dataplane/base/index_table.h"

#include <algorithm>
#include <utility>

namespace switchyard {
namespace {

constexpr std::uint32_t kFewestSlots = 4;

}  // namespace

void IndexTable::insert(std::uint32_t key, std::uint32_t value) {
  if (size_ >= capacity_ / 4 * 3) resize(std::max(kFewestSlots, 2 * capacity_));
  place({key, value});
  ++size_;
}

// Later entries of the same run move up, so that no marker is left behind.
void IndexTable::erase(Entry& entry) {
  const std::uint32_t mask = capacity_ - 1;
  auto hole = static_cast<std::uint32_t>(&entry - slots_.get());
  for (std::uint32_t at = next(hole); slots_[at].value != kVacant; at = next(at)) {
    if (((at - home_of(slots_[at].key)) & mask) < ((at - hole) & mask)) continue;
    slots_[hole] = slots_[at];
    hole = at;
  }
  slots_[hole] = {};
  if (--size_ == 0) {
    *this = {};
  } else if (size_ < capacity_ / 16) {
    resize(capacity_ / 4);
  }
}

void IndexTable::place(Entry entry) {
  std::uint32_t at = home_of(entry.key);
  while (slots_[at].value != kVacant) at = next(at);
  slots_[at] = entry;
}

void IndexTable::resize(std::uint32_t capacity) {
  const IndexTable old = std::move(*this);
  slots_ = std::make_unique<Entry[]>(capacity);
  size_ = old.size_;
  capacity_ = capacity;
  old.for_each([&](Entry entry) { place(entry); });
}

}  // namespace switchyard
