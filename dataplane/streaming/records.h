// The records that pass between publishers, partitions, named subscriptions' owners and consumers.
#pragma once

#include "dataplane/cluster/metadata.h"
#include "dataplane/runtime/records.h"
#include "dataplane/stream/dispatcher_host.h"
#include "dataplane/stream/entries.h"

namespace switchyard {

struct SessionConsumer;
struct InboundPeer;

// Where the answer to another node's request goes: to its connection, which one of the shards has.
// This node's own requests have no connection, and the shard is then the one that asked.
struct Caller {
  bool operator==(const Caller&) const = default;

  Id<InboundPeer> connection;
  ShardIndex shard = 0;
  cluster::NodeId node = 0;
};

// Names one join of a `SessionConsumer`. Each join has a new epoch, so late answers are ignored.
struct MemberId {
  Id<SessionConsumer> id;
  std::uint32_t epoch = 0;
  ShardIndex shard = 0;
};

// A consumer, as its subscription's owner knows it.
struct ConsumerAddress {
  stream::SubscriptionId subscription = 0;
  stream::ConsumerId consumer = 0;
};

namespace record {

// Then the key, and the packets.
struct Append {
  static constexpr Kind kKind = Kind::append;
  AckToken token;
  stream::StreamId stream;
  std::uint32_t partition;
  stream::EntryHeader entry;
};

// The stream is too large, and its oldest segment is the receiver's.
struct Trim {
  static constexpr Kind kKind = Kind::trim;
  stream::StreamId stream;
};

struct Fetch {
  static constexpr Kind kKind = Kind::fetch;
  stream::Fetch fetch;
  stream::SubscriptionId subscription;
  stream::StreamId stream;
  Caller caller;  // In a cluster, who asked, and their number for it.
  std::uint64_t token = 0;
};

// Then the frames as they are stored, or what is damaged.
struct Fetched {
  static constexpr Kind kKind = Kind::fetched;
  Fetch asked;
  stream::SourceState state;
  log::Point next;
  bool is_damaged;
};

struct Join {
  static constexpr Kind kKind = Kind::join;
  MemberId member;
  stream::SubscriptionId subscription;
  stream::Credit credit;
};

// The answer to a `Join`, or later the news that the consumer has stalled or its owner has moved.
struct ConsumerStatus {
  enum class Is : std::uint8_t { member, unknown, full, stalled, moved };

  static constexpr Kind kKind = Kind::consumer_status;
  MemberId member;
  ConsumerAddress as;
  Is is;
};

struct Leave {
  static constexpr Kind kKind = Kind::leave;
  ConsumerAddress as;
};

// Then the packet.
struct Lease {
  static constexpr Kind kKind = Kind::lease;
  MemberId member;
  ConsumerAddress as;
  stream::DeliveryTag tag;
  std::uint64_t offset;
  WallTime time;
  std::uint32_t attempt;
  std::uint16_t partition;
  mqtt::Version version;
};

struct Settle {
  static constexpr Kind kKind = Kind::settle;
  ConsumerAddress as;
  stream::DeliveryTag tag;
  stream::Outcome outcome;
};

}  // namespace record
}  // namespace switchyard
