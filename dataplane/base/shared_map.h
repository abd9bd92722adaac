// The copy-on-write map that all snapshots use. It is ordered. A copy shares its entries with the
// original, in leaves of a few dozen, and a change copies only its own leaf. So a copy and a
// comparison each take one step for each leaf. Any thread may read or copy one that nobody is
// changing.
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "dataplane/base/assert.h"
#include "dataplane/base/bytes.h"

namespace switchyard {

// An entry stays where it is until it is replaced or erased. A change ends all iterators.
template <typename Key, typename Value>
class SharedMap {
 public:
  using Entry = std::pair<Key, Value>;

 private:
  using Leaf = std::vector<std::shared_ptr<const Entry>>;  // Never empty.

  // Once it has been copied, its leaf never changes. Until then, the leaf changes in place.
  class LeafPointer {
   public:
    explicit LeafPointer(Leaf leaf) : node_(std::make_shared<Node>()) {
      node_->leaf = std::move(leaf);
    }
    LeafPointer(const LeafPointer& other) : node_(other.node_) {
      // Relaxed: whoever changes a map has already synchronised with those who copied it.
      node_->is_shared.store(true, std::memory_order_relaxed);
    }
    LeafPointer(LeafPointer&&) noexcept = default;
    LeafPointer& operator=(LeafPointer other) noexcept {
      node_.swap(other.node_);
      return *this;
    }

    const Leaf& operator*() const { return node_->leaf; }
    const Leaf* operator->() const { return &node_->leaf; }
    bool operator==(const LeafPointer&) const = default;
    Leaf& to_change() {
      if (node_->is_shared.load(std::memory_order_relaxed)) *this = LeafPointer(node_->leaf);
      return node_->leaf;
    }

   private:
    struct Node {
      std::atomic<bool> is_shared{false};
      Leaf leaf;
    };
    std::shared_ptr<Node> node_;
  };
  using Leaves = std::vector<LeafPointer>;

 public:
  class Iterator {
   public:
    const Entry& operator*() const { return *(**leaf_)[slot_]; }
    const Entry* operator->() const { return &**this; }
    Iterator& operator++() {
      if (++slot_ == (*leaf_)->size()) skip_leaf();
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    friend SharedMap;

    Iterator(typename Leaves::const_iterator leaf, std::size_t slot) : leaf_(leaf), slot_(slot) {}
    void skip_leaf() {
      ++leaf_;
      slot_ = 0;
    }

    typename Leaves::const_iterator leaf_;
    std::size_t slot_;
  };

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Iterator begin() const { return {leaves_.begin(), 0}; }
  Iterator end() const { return {leaves_.end(), 0}; }

  Iterator lower_bound(const auto& key) const {
    return first_not([&](const Key& each) { return each < key; });
  }
  Iterator upper_bound(const auto& key) const {
    return first_not([&](const Key& each) { return !(key < each); });
  }
  Iterator find(const auto& key) const {
    const Iterator found = lower_bound(key);
    return found != end() && found->first == key ? found : end();
  }
  bool contains(const auto& key) const { return find(key) != end(); }
  const Value& at(const auto& key) const {
    const Iterator found = find(key);
    SWITCHYARD_ASSERT(found != end());
    return found->second;
  }

  // In place of any entry with that key.
  void set(Key key, Value value) {
    auto entry = std::make_shared<const Entry>(std::move(key), std::move(value));
    Iterator place = lower_bound(entry->first);
    if (place != end() && place->first == entry->first)
      return change_leaf(place, [&](Leaf&, auto slot) { *slot = std::move(entry); });
    if (size_++ == 0) return leaves_.push_back(LeafPointer(Leaf{std::move(entry)}));
    if (place == end()) place = {leaves_.end() - 1, leaves_.back()->size()};
    change_leaf(place, [&](Leaf& leaf, auto slot) { leaf.insert(slot, std::move(entry)); });
  }
  void erase(const auto& key) {
    const Iterator place = find(key);
    if (place == end()) return;
    --size_;
    change_leaf(place, [](Leaf& leaf, auto slot) { leaf.erase(slot); });
  }

  // Calls `visit(key, old, fresh)`, in order, for each entry that the two do not share. A value is
  // null where its map lacks the key. Both may be equal, if one was set anew.
  template <typename Visit>
  void for_each_change_since(const SharedMap& before, Visit visit) const {
    constexpr const Value* kNone = nullptr;
    for (Iterator old = before.begin(), fresh = begin(); old != before.end() || fresh != end();) {
      if (fresh == end() || (old != before.end() && old->first < fresh->first)) {
        visit(old->first, &old->second, kNone);
        ++old;
      } else if (old == before.end() || fresh->first < old->first) {
        visit(fresh->first, kNone, &fresh->second);
        ++fresh;
      } else if (*old.leaf_ != *fresh.leaf_) {
        if (&*old != &*fresh) visit(fresh->first, &old->second, &fresh->second);
        ++old;
        ++fresh;
      } else {
        // Only the pointers are read, so a leaf that is shared need not be in any cache.
        do {
          old.skip_leaf();
          fresh.skip_leaf();
        } while (old != before.end() && fresh != end() && *old.leaf_ == *fresh.leaf_);
      }
    }
  }

 private:
  static constexpr std::size_t kMostInALeaf = 128;

  template <typename IsBefore>
  Iterator first_not(IsBefore is_before) const {
    const auto leaf = std::partition_point(leaves_.begin(), leaves_.end(), [&](const auto& each) {
      return is_before(each->back()->first);
    });
    if (leaf == leaves_.end()) return end();
    const auto slot = std::partition_point(
        (*leaf)->begin(), (*leaf)->end(), [&](const auto& each) { return is_before(each->first); });
    return {leaf, static_cast<std::size_t>(slot - (*leaf)->begin())};
  }

  template <typename Change>
  void change_leaf(const Iterator& place, Change change) {
    const auto at = leaves_.begin() + (place.leaf_ - leaves_.cbegin());
    Leaf& leaf = at->to_change();
    change(leaf, leaf.begin() + static_cast<std::ptrdiff_t>(place.slot_));
    if (leaf.empty()) {
      leaves_.erase(at);
    } else if (leaf.size() > kMostInALeaf) {
      const auto middle = leaf.begin() + kMostInALeaf / 2;
      leaves_.insert(at, LeafPointer(Leaf(leaf.begin(), middle)));
      leaf.erase(leaf.begin(), middle);
    }
  }

  Leaves leaves_;
  std::size_t size_ = 0;
};

// A SharedMap of immutable objects, by their `name`.
template <typename T>
class NamedSet {
 public:
  using Pointer = std::shared_ptr<const T>;

  std::size_t size() const { return map_.size(); }
  // Null when there is none.
  const Pointer& find(Bytes name) const {
    static const Pointer none;
    const auto found = map_.find(name);
    return found != map_.end() ? found->second : none;
  }
  // In the order of their names.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& entry : map_) visit(entry.second);
  }
  // The first `limit` whose names come after `cursor`.
  std::vector<const T*> first_after(Bytes cursor, std::size_t limit) const {
    std::vector<const T*> found;
    for (auto at = map_.upper_bound(cursor); at != map_.end() && found.size() < limit; ++at)
      found.push_back(at->second.get());
    return found;
  }

  void set(const Pointer& object) { map_.set(object->name, object); }
  void erase(Bytes name) { map_.erase(name); }

 private:
  SharedMap<Bytes, Pointer> map_;  // A key points into its object.
};

}  // namespace switchyard
