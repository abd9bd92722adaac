#include "matcher/table.h"

#include <algorithm>
#include <bit>
#include <new>

namespace switchyard::matcher {
Word Table::any_live() const {
  for (const SharedWord& slot : slots()) {
    if (is_live(slot.get())) return slot.get();
  }
  return kEmpty;
}

void Table::add(SharedWord& home, Word slot, Hasher hasher, Reclaimer& reclaimer) {
  const Table table(home.get());
  // At most half full, so that probes are short and always end.
  if (!table || table.header()->occupied >= table.slots().size() / 2)
    rebuild(home, hasher, reclaimer);
  Table(home.get()).place(slot, hasher(slot));
}

void Table::remove(SharedWord& home, SharedWord& slot, Hasher hasher, Reclaimer& reclaimer) {
  const Table table(home.get());
  const std::span<SharedWord> slots = table.slots();
  // No probe needs to pass a slot that has an empty one behind it.
  const bool ends_run = slots[(&slot - slots.data() + 1) & table.mask()].get() == kEmpty;
  slot.set(ends_run ? kEmpty : kRemoved);
  if (ends_run) --table.header()->occupied;
  if (--table.header()->live == 0) {
    home.set(0);
    table.retire(reclaimer);
  } else if (table.size() < slots.size() / 16) {
    rebuild(home, hasher, reclaimer);
  }
}

void Table::set_annex(SharedWord& home, Word annex) {
  const Table table(home.get());
  table.header()->annex.set(annex);
  home.set(annex == 0 ? table.word_ & ~kHasAnnex : table.word_ | kHasAnnex);
}

void Table::retire(Reclaimer& reclaimer) const {
  reclaimer.retire(header(), bytes_for(slots().size()));
}

// The new table is at most a third full, so rebuilding costs each change a constant on average.
void Table::rebuild(SharedWord& home, Hasher hasher, Reclaimer& reclaimer) {
  const Table old(home.get());
  const std::size_t count = std::max(kBucket, std::bit_ceil(3 * old.size()));
  auto* header = new (reclaimer.arena().take(bytes_for(count))) Header;
  header->annex.set(old.annex());
  const Table fresh(reinterpret_cast<Word>(header) | (old.word_ & kHasAnnex) |
                    static_cast<Word>(std::countr_zero(count)) << kSizeShift);
  std::uninitialized_default_construct_n(fresh.slots().data(), count);
  if (old) {
    constexpr std::size_t kAhead = 32;
    const std::span<SharedWord> slots = old.slots();
    for (std::size_t at = 0; at < slots.size(); ++at) {
      const Word later = slots[(at + kAhead) & old.mask()].get();
      if (hasher.text_of != nullptr && is_live(later)) __builtin_prefetch(hasher.text_of(later));
      if (is_live(slots[at].get())) fresh.place(slots[at].get(), hasher(slots[at].get()));
    }
    old.retire(reclaimer);
  }
  home.set(fresh.word_);
}

void Table::place(Word slot, std::uint64_t hash) const {
  std::size_t at = start_of(hash);
  while (is_live(slots()[at & mask()].get())) ++at;
  SharedWord& chosen = slots()[at & mask()];
  if (chosen.get() == kEmpty) ++header()->occupied;
  ++header()->live;
  chosen.set(slot);
}

}  // namespace switchyard::matcher
