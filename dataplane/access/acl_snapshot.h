// Every user and profile. The control plane changes a copy, which costs little however many there
// are, and then gives that to the shards. From then on it is immutable, and any thread may read it.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <memory>
#include <vector>

#include "dataplane/access/own_user.h"
#include "dataplane/access/profile.h"
#include "dataplane/base/hash.h"

namespace switchyard::access {

// Objects by their names, in buckets that a copy shares until it changes them.
template <typename T>
class Register {
 public:
  using Pointer = std::shared_ptr<const T>;

  Register() = default;
  Register(const Register& other) : buckets_(other.buckets_), size_(other.size_) {}
  Register& operator=(const Register&) = delete;

  std::size_t size() const { return size_; }

  // Null when there is none.
  const Pointer& find(Bytes name) const {
    static const Pointer none;
    const std::shared_ptr<Bucket>& bucket = buckets_[index_of(name)];
    if (bucket == nullptr) return none;
    const auto found = bucket->find(name);
    return found != bucket->end() ? found->second : none;
  }
  // In no useful order.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (const std::shared_ptr<Bucket>& bucket : buckets_) {
      if (bucket == nullptr) continue;
      for (const auto& entry : *bucket) visit(entry.second);
    }
  }
  // The first `limit` whose names come after `cursor`, in order. It merges the buckets.
  std::vector<const T*> first_after(Bytes cursor, std::size_t limit) const {
    using Rest = std::pair<typename Bucket::const_iterator, typename Bucket::const_iterator>;
    std::vector<Rest> heap;
    for (const std::shared_ptr<Bucket>& bucket : buckets_) {
      if (bucket == nullptr) continue;
      const auto first = bucket->upper_bound(cursor);
      if (first != bucket->end()) heap.emplace_back(first, bucket->end());
    }
    const auto is_later = [](const Rest& one, const Rest& other) {
      return one.first->first > other.first->first;
    };
    std::make_heap(heap.begin(), heap.end(), is_later);
    std::vector<const T*> found;
    while (!heap.empty() && found.size() < limit) {
      std::pop_heap(heap.begin(), heap.end(), is_later);
      auto& [next, end] = heap.back();
      found.push_back(next->second.get());
      if (++next == end) {
        heap.pop_back();
      } else {
        std::push_heap(heap.begin(), heap.end(), is_later);
      }
    }
    return found;
  }

  void set(Pointer object) {
    const Bytes name = object->name;
    erase(name);
    own_bucket(name).emplace(name, std::move(object));
    ++size_;
  }
  void erase(Bytes name) { size_ -= own_bucket(name).erase(name); }

 private:
  static constexpr std::size_t kBuckets = 1024;

  using Bucket = std::map<Bytes, Pointer>;  // A key points into its object.

  static std::size_t index_of(Bytes name) { return hash_of(name, 0) % kBuckets; }
  Bucket& own_bucket(Bytes name) {
    const std::size_t index = index_of(name);
    std::shared_ptr<Bucket>& bucket = buckets_[index];
    if (!is_own_[index]) bucket = std::make_shared<Bucket>(bucket ? *bucket : Bucket());
    is_own_[index] = true;
    return *bucket;
  }

  std::array<std::shared_ptr<Bucket>, kBuckets> buckets_;
  std::bitset<kBuckets> is_own_;
  std::size_t size_ = 0;
};

// Whoever changes one keeps these true: `default` and `anonymous` exist, and so does each user's
// profile. Never change one that has been copied.
class AclSnapshot {
 public:
  static constexpr Bytes kDefault = "default";
  static constexpr Bytes kAnonymous = "anonymous";

  // No users, and the two profiles as they are at first.
  AclSnapshot();

  const std::shared_ptr<const Profile>& profile_of(const User* user) const {
    if (is_own_user(user)) return own_profile();
    return profiles.find(user != nullptr ? user->profile : kAnonymous);
  }

  // It visits every profile.
  bool has_refusing_profile() const;

  Register<User> users;
  Register<Profile> profiles;
  // From then on, loopback is no reason to admit a client, and an unknown name is refused.
  bool has_had_users = false;
};

}  // namespace switchyard::access
