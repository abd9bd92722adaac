// Remembers which messages this site has seen, to drop copies that arrive by another path. It does
// no I/O. One thread.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <set>

namespace switchyard::links {

// Identifies a message throughout the mesh.
struct MessageId {
  std::uint64_t origin = 0;  // Random, and new in each run of the site that took the message.
  std::uint64_t sequence = 0;

  auto operator<=>(const MessageId&) const = default;
};

// Each message has a bit. A high-water mark would not do, since one path may be hours behind
// another, and carry topics that the other does not.
class DuplicateFilter {
 public:
  static constexpr std::uint64_t kBlockMessages = 512;

  struct Block {
    std::uint64_t age = 0;  // Later blocks have greater ones.
    std::array<std::uint64_t, kBlockMessages / 64> bits{};
  };

  // Past the limit the oldest block is forgotten, and its messages count as new again.
  explicit DuplicateFilter(std::size_t most_blocks) : most_blocks_(most_blocks) {}

  // False when the message has been seen before.
  bool insert(MessageId id);

  // A block is named by the id of its first message.
  void restore(MessageId first, const Block& block);
  // `visit` gets each block that has changed since the last call, or null for one that has gone.
  template <typename Visit>
  void take_changes(Visit visit) {
    for (const MessageId first : changed_) {
      const auto found = blocks_.find(first);
      visit(first, found != blocks_.end() ? &found->second : nullptr);
    }
    changed_.clear();
  }

 private:
  const std::size_t most_blocks_;
  std::map<MessageId, Block> blocks_;
  std::set<std::pair<std::uint64_t, MessageId>> by_age_;
  std::set<MessageId> changed_;
};

}  // namespace switchyard::links
