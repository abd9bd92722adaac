// Which messages have been here, so that a copy which comes by another way is known. It does no
// I/O. One thread.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <set>

namespace switchyard::mesh {

// What names a message throughout the mesh.
struct Stamp {
  std::uint64_t origin = 0;  // Random, and new in each run of the site that took the message.
  std::uint64_t sequence = 0;

  auto operator<=>(const Stamp&) const = default;
};

// A mark for the highest number would not do: one way may be hours behind another, and carry topics
// that the other does not. So each message has a bit.
class Seen {
 public:
  static constexpr std::uint64_t kBlockMessages = 512;

  struct Block {
    std::uint64_t age = 0;  // Later blocks have greater ones.
    std::array<std::uint64_t, kBlockMessages / 64> bits{};
  };

  // Past the limit the oldest block is forgotten, and its messages count as new again.
  explicit Seen(std::size_t most_blocks) : most_blocks_(most_blocks) {}

  // False when it has been here before.
  bool note(Stamp stamp);

  // A block is named by the stamp of its first message.
  void restore(Stamp first, const Block& block);
  // `visit` gets each block that has changed since the last call, or null for one that has gone.
  template <typename Visit>
  void take_changes(Visit visit) {
    for (const Stamp first : changed_) {
      const auto found = blocks_.find(first);
      visit(first, found != blocks_.end() ? &found->second : nullptr);
    }
    changed_.clear();
  }

 private:
  const std::size_t most_blocks_;
  std::map<Stamp, Block> blocks_;
  std::map<std::uint64_t, Stamp> by_age_;
  std::set<Stamp> changed_;
};

}  // namespace switchyard::mesh
