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
    // On another node, or in a session partition.
    bool is_elsewhere() const { return is_remote(route.kind()); }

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
  Route(RouteKind kind, Bytes name, std::uint8_t partition)
      : name_(name.data()), name_size_(static_cast<std::uint32_t>(name.size())), kind_(kind),
        partition_(partition) {}
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;
  ~Route() {
    if (count_ > 1) delete storage_.many;
  }

  RouteKind kind() const { return kind_; }
  // Each session partition has routes of its own.
  std::uint8_t partition() const { return partition_; }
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
  std::uint8_t partition_;
};

inline RouteAddress address_of(const Route& route, ShardIndex shard) {
  return {shard, route.kind(), Slab<Route>::id_of(route)};
}

inline std::uint64_t recipient_of(const Route& shared) { return shared.sharing->id; }

}  // namespace switchyard
