// The passwords that matched their hashes lately, so that a fleet's reconnect costs little. It
// holds only HMACs, under a key that dies with the process. Any thread.
#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>

namespace switchyard {

class PasswordCache {
 public:
  using Tag = std::array<std::uint64_t, 2>;

  explicit PasswordCache(std::size_t capacity);

  // The hash is part of it, so a changed password finds nothing.
  Tag tag_of(std::string_view hash, std::string_view password) const;
  bool contains(const Tag& tag);
  void add(const Tag& tag);

 private:
  const std::string key_;
  const std::size_t generation_size_;
  std::mutex mutex_;
  // When the young fill up they become the old. Trees, since no insertion then holds the lock long.
  std::set<Tag> young_;
  std::set<Tag> old_;
};

}  // namespace switchyard
