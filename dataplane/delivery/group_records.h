// The records that pass between a shared group's owner and its members' shards.
#pragma once

#include "dataplane/routing/forwarding.h"
#include "dataplane/runtime/records.h"
#include "dataplane/session/route.h"

namespace switchyard::record {

// Then the packet.
struct GroupDelivery {
  static constexpr Kind kKind = Kind::group_delivery;
  AckToken token;
  RouteId members;
  RouteAddress owner;
  mqtt::Version version;
  cluster::NodeSet tried;  // The other nodes that could not place it.
  std::uint64_t group;     // The hash of its name.
};

// Then the packet.
struct GroupSearch {
  static constexpr Kind kKind = Kind::group_search;
  AckToken token;
  RouteId members;  // None on the way back to the owner.
  RouteAddress owner;
  mqtt::Version version;
  cluster::NodeSet tried;
  ShardIndex first_shard;
  std::uint32_t step = 0;  // How many shards past the first it has come, over both rounds.
};

// To a group's owner, for a message that is to go to another member. Then the packet.
struct GroupReturn {
  static constexpr Kind kKind = Kind::group_return;
  AckToken token;
  std::uint64_t group;  // The hash of its name.
  mqtt::Version version;
  Tried tried;
};

// From a group's owner to the shard of a partition's transaction, which stores the choice before it
// sends the message. A repeat then goes to the same members.
struct GroupChoice {
  static constexpr Kind kKind = Kind::group_choice;
  AckToken token;
  std::uint64_t group;
  std::uint8_t partition;  // None if the owner would choose a clean session.
  Tried tried;
};

// To a group's owner. Then the group's name.
struct Membership {
  static constexpr Kind kKind = Kind::membership;
  RouteAddress members;
  MemberCounts counts;
};

// From a group's owner, once its route is in the trie.
struct GroupState {
  static constexpr Kind kKind = Kind::group_state;
  RouteId members;
  RouteAddress owner;
  bool others_online;
  // For the members in a session partition, in place of `members`.
  std::uint8_t partition = kNoPartition;
  std::uint64_t group = 0;
};

}  // namespace switchyard::record
