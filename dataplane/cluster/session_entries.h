// What an `Append` to a session partition holds. Entries are framed as the records of a state log
// are. Any thread.
#pragma once

#include "dataplane/cluster/metadata.h"
#include "dataplane/durable/records.h"

namespace switchyard::cluster::entry {

using Kind = durable::record::Kind;

#pragma pack(push, 1)

// Then the publisher's client id if it has No Local, and `count` PUBLISH packets with one first
// byte.
struct Messages {
  static constexpr Kind kKind{128};
  static constexpr std::uint32_t kNoWaiter = UINT32_MAX;
  std::uint32_t waiter;
  std::uint16_t client_id_size;
  std::uint8_t count;
  mqtt::Version version;
  std::uint8_t depth;
  std::uint8_t may_refuse;
};

// More about the `Messages` that follow it, which are then one.
struct Context {
  static constexpr Kind kKind{129};
  durable::Serial transaction;  // Of a session partition, or 0.
  durable::Serial settled;      // That partition has finished all before this one. Or 0.
  durable::Recipient group;     // The shared group that it is for, or 0.
  std::uint64_t tried_nodes;
  PartitionSet tried_partitions;
};

// A clean session asks for its client id. Then what follows a `Holder` record.
struct Claim {
  static constexpr Kind kKind{130};
  std::uint32_t waiter;
  std::uint8_t clean_start;
  durable::record::Holder holder;
};

// A clean session has ended, or never began. Then the client id.
struct Release {
  static constexpr Kind kKind{131};
  enum Will : std::uint8_t { kNone, kNow, kAfterGrace };
  std::int64_t lease;
  std::uint32_t claim;
  std::uint8_t will;
};

// Then one session from a node's own state log, as that log's records.
struct Import {
  static constexpr Kind kKind{132};
  std::uint8_t unused;
};

// Then its client id, and more of its queue, as the items of a backlog.
struct ImportQueue {
  static constexpr Kind kKind{133};
  std::int64_t disconnected_at;  // Tells it from another copy of the session.
  std::uint16_t client_id_size;
};

// For a new leader, a clean session without a will that has its id already. Then as for `Claim`.
struct Reclaim {
  static constexpr Kind kKind{134};
  durable::record::Holder holder;
};

// The node has sent all of those.
struct Reclaimed {
  static constexpr Kind kKind{135};
  std::uint32_t epoch;
  std::uint8_t node;
};

#pragma pack(pop)

}  // namespace switchyard::cluster::entry
