// A route: one filter on one shard, and who gets what matches it. That shard's thread only.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "dataplane/session/session.h"
#include "matcher/trie.h"

namespace switchyard {

enum class RouteKind : std::uint8_t {
  subscribers,
  durable,       // The same for persistent sessions, so an acknowledgement waits for their disk.
  exception,     // Takes topics out of its subscribers' other routes.
  group,         // A shared group, on the shard that owns it and picks among its members' shards.
  stream,        // Only in the trie, with a stream's id for its index.
  view,          // Only in the trie, with a view's id for its low bits.
  event,         // The same, for a root that the catalog governs.
  watch,         // The same, for a watch.
  node,          // The same, for another node's subscribers: the node, and above it their shard.
  durable_node,  // The same for persistent sessions.
  members,       // A shared group's members on this shard.
  named,         // The consumers of a named subscription on this shard.
};

inline bool is_in_trie(RouteKind kind) { return kind < RouteKind::members; }
// They only look at messages.
inline bool is_onlooker(RouteKind kind) {
  return kind == RouteKind::event || kind == RouteKind::watch;
}
inline bool is_for_a_node(RouteKind kind) {
  return kind == RouteKind::node || kind == RouteKind::durable_node;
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

struct Subscriber {
  bool may_read(Bytes topic) const { return is_proven || session->acl.on_read(topic).allowed; }

  Session* session;
  std::uint32_t subscription_id;
  mqtt::SubscriptionOptions options;
  bool is_proven;  // That the client may read every topic that the filter matches.
};

// How many of a group's members are at least as ready as each Session::Readiness.
using MemberCounts = std::array<std::uint32_t, 3>;

// What the two kinds of shared route keep besides.
struct Sharing {
  struct MemberShard {
    bool is_on_another_node() const { return route.kind() == RouteKind::node; }

    RouteAddress route;
    MemberCounts counts{};
    bool answered = false;
    bool told_of_others = false;
  };

  std::uint64_t id = 0;  // The hash of the group's name.
  std::size_t next = 0;  // Whose turn it is: a member shard's for a group, else a subscriber's.

  // For `group`.
  std::vector<MemberShard> shards;
  std::uint32_t turns_taken = 0;
  std::uint64_t node_ticket = 0;  // Of the news that this node has members.

  // For `members`.
  std::size_t next_reader = 0;  // The same, for messages that some may not read.
  MemberCounts counts{};
  RouteAddress owner;
  bool answered = false;
  bool others_online = false;  // On other shards.

  bool has_member_online() const {
    return others_online || counts[static_cast<std::size_t>(Session::Readiness::busy)] != 0;
  }
};

// With its slab slot this is one cache line, which holds a lone subscriber too.
class Route {
 public:
  Route(RouteKind kind, Bytes name)
      : name_(name.data()), name_size_(static_cast<std::uint32_t>(name.size())), kind_(kind) {}
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;
  ~Route() {
    if (count_ > 1) delete storage_.many;
  }

  RouteKind kind() const { return kind_; }
  Bytes name() const { return {name_, name_size_}; }

  std::span<Subscriber> subscribers() {
    return {count_ > 1 ? storage_.many->data() : &storage_.one, count_};
  }
  void add(const Subscriber& subscriber);
  void remove_last();

  std::uint64_t ticket = 0;  // Of the change that puts it in the trie.
  std::unique_ptr<Sharing> sharing;

 private:
  union {
    Subscriber one;
    std::vector<Subscriber>* many;
  } storage_{};
  const char* name_;
  std::uint32_t name_size_;
  std::uint32_t count_ = 0;
  RouteKind kind_;
};

}  // namespace switchyard
