// The values that the trie holds: each names a shard, a kind of route and a route there. Any
// thread.
#pragma once

#include <cstdint>
#include <span>

#include "dataplane/base/slab.h"
#include "matcher/trie.h"

namespace switchyard {

using ShardIndex = std::uint16_t;

// In place of the number of a session partition.
inline constexpr std::uint8_t kNoPartition = 0xFF;

class Route;
using RouteId = Id<Route>;

// The routes that a topic has matched.
using Routes = std::span<const matcher::Value>;

enum class RouteKind : std::uint8_t {
  subscribers,
  durable,    // The same for persistent sessions, so an acknowledgement waits for their disk.
  exception,  // Takes topics out of its subscribers' other routes.
  group,      // A shared group, on the shard that owns it and picks among its members' shards.
  stream,     // Only in the trie, with a stream's id for its index.
  view,       // Only in the trie, with a view's id for its low bits.
  event,      // The same, for a root that the catalog governs.
  watch,      // The same, for a watch.
  node,       // The same, for another node's subscribers: the node, and above it their shard.
  partition,  // The same, for the sessions of the session partition with that number.
  members,    // A shared group's members on this shard.
  named,      // The consumers of a named subscription on this shard.
};

inline bool is_in_trie(RouteKind kind) { return kind < RouteKind::members; }

inline bool is_remote(RouteKind kind) {
  return kind == RouteKind::node || kind == RouteKind::partition;
}

inline bool is_for_subscribers(RouteKind kind) { return kind <= RouteKind::durable; }

// A route as the trie holds it, and as any shard may name it.
class RouteAddress {
 public:
  static constexpr std::size_t kMaxShards = 1024;

  RouteAddress() = default;
  explicit RouteAddress(matcher::Value value) : value_(value) {}
  RouteAddress(ShardIndex shard, RouteKind kind, RouteId id)
      : value_(matcher::Value{shard} << kShardShift |
               static_cast<matcher::Value>(kind) << kKindShift |
               matcher::Value{id.generation} << kSlabIndexBits | id.index) {}

  // For the kinds that belong to no shard.
  static RouteAddress numbered(RouteKind kind, std::uint32_t number) {
    return RouteAddress(RouteAddress(0, kind, {}).value() | number);
  }
  static RouteAddress of_node(RouteKind kind, std::uint8_t node, ShardIndex its_shard) {
    return numbered(kind, std::uint32_t{its_shard} << 8 | node);
  }
  std::uint8_t node() const { return static_cast<std::uint8_t>(value_); }
  std::uint8_t partition() const { return node(); }
  std::uint32_t number() const { return static_cast<std::uint32_t>(value_); }

  // Sorting values groups them by shard, and within a shard by kind.
  matcher::Value value() const { return value_; }
  ShardIndex shard() const { return static_cast<ShardIndex>(value_ >> kShardShift); }
  RouteKind kind() const { return static_cast<RouteKind>(bits(kKindShift, kKindBits)); }
  RouteId id() const {
    return {bits(0, kSlabIndexBits), bits(kSlabIndexBits, kSlabGenerationBits)};
  }

 private:
  static constexpr unsigned kKindBits = 4;
  static constexpr unsigned kKindShift = kSlabIndexBits + kSlabGenerationBits;
  static constexpr unsigned kShardShift = kKindShift + kKindBits;

  std::uint32_t bits(unsigned shift, unsigned count) const {
    return static_cast<std::uint32_t>(value_ >> shift) & ((1U << count) - 1);
  }

  matcher::Value value_ = 0;
};

// The route of view 0 marks a retained reference topic.
inline RouteAddress reference_mark() { return RouteAddress::numbered(RouteKind::view, 0); }

}  // namespace switchyard
