// Objects that are found by their member `flow`. One thread.
#pragma once

#include "dataplane/base/index_table.h"
#include "dataplane/base/slab.h"
#include "dataplane/tcp/ip/address.h"

namespace switchyard::tcp {

template <typename T>
class FlowTable {
 public:
  explicit FlowTable(std::uint64_t seed) : seed_(seed) {}

  Slab<T>& all() { return slab_; }

  T* find(Flow flow) {
    const IndexTable::Entry* const entry = entry_of(flow);
    return entry != nullptr ? &slab_.at(entry->value) : nullptr;
  }

  // The two steps of a lookup, so that a burst's cache misses can overlap.
  void prefetch_entry(Flow flow) const { index_.prefetch(flow.hash(seed_)); }
  void prefetch_object(Flow flow) {
    if (const IndexTable::Entry* const entry = index_.find(flow.hash(seed_)))
      prefetch(slab_.at(entry->value));
  }

  // The flow must not be listed already.
  template <typename... Arguments>
  T& add(Flow flow, Arguments&&... arguments) {
    T& object = slab_.emplace(flow, std::forward<Arguments>(arguments)...);
    index_.insert(flow.hash(seed_), Slab<T>::id_of(object).index);
    return object;
  }
  // Frees the flow for another. The object stays until it is erased from `all`.
  void unlist(const T& object) { index_.erase(*entry_of(object.flow)); }

 private:
  IndexTable::Entry* entry_of(Flow flow) {
    return index_.find(flow.hash(seed_),
                       [&](std::uint32_t index) { return slab_.at(index).flow == flow; });
  }

  const std::uint64_t seed_;
  Slab<T> slab_;
  IndexTable index_;
};

}  // namespace switchyard::tcp
