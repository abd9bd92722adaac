// What shards write to each other and to the control plane. A record is its kind, one of these
// structs, and then the bytes that the struct's comment names.
#pragma once

#include <cstdint>

#include "dataplane/cluster/chart.h"
#include "dataplane/io/transport.h"
#include "dataplane/session/retained_store.h"
#include "dataplane/session/route.h"
#include "dataplane/shard/fabric.h"
#include "dataplane/stream/entries.h"

namespace switchyard {

// Who published a message, and what they must be told of its fate.
struct AckToken {
  enum class Report : std::uint8_t {
    nothing,     // The broker's own, or one that has been acknowledged already.
    refusal,     // No acknowledgement waits, so a refusal disconnects the publisher.
    result,      // The acknowledgement numbered `ack` waits for one result from each recipient.
    storing,     // A transaction that nobody can be refused for waits for the same results.
    aggregator,  // As `result`, for the aggregator numbered `ack`, on the shard `aggregator_shard`.
    storing_aggregator,  // The same, for what comes of a message that is `storing`.
  };

  bool awaits_results() const { return report >= Report::result; }
  bool is_aggregated() const { return report >= Report::aggregator; }
  // If not, nobody would send it again, so a recipient takes it even past a quota.
  bool can_be_refused() const { return report != Report::nothing && !is_storing(); }
  bool is_storing() const {
    return report == Report::storing || report == Report::storing_aggregator;
  }
  ShardIndex judge() const { return is_aggregated() ? aggregator_shard : publisher.shard; }
  bool is_derived() const { return depth != 0; }
  bool is_for_same_answer(const AckToken& other) const {
    return publisher == other.publisher && ack == other.ack && transaction == other.transaction &&
           report == other.report && aggregator_shard == other.aggregator_shard;
  }
  AckToken for_one() const {
    return {publisher, ack, report, depth, aggregator_shard, 1, transaction};
  }

  SessionAddress publisher;
  std::uint32_t ack = 0;
  Report report = Report::nothing;
  std::uint8_t depth = 0;  // How many views lie between it and what the publisher sent.
  ShardIndex aggregator_shard = 0;
  std::uint32_t weight = 1;       // How many messages a result is for.
  std::uint64_t transaction = 0;  // If it is set, the results go to that transaction instead.
};

// The result of one who neither takes a message nor refuses it.
inline constexpr mqtt::Fault kNoRecipient{mqtt::Reason::no_matching_subscribers};

// See `ViewFences`. Number 0 has always passed.
struct Fence {
  std::uint64_t number = 0;
  ShardIndex shard = 0;
};

namespace record {

enum class Kind : std::uint8_t {
  // On the command lanes.
  handover,
  result,
  hold,
  barrier,
  scan_request,
  trim,
  fetch,
  join,
  leave,
  settle,
  taken,
  looked_up,
  // On the message lanes, where their order among the messages matters.
  publish,
  append,
  retain,
  group_delivery,
  group_search,
  group_return,
  membership,
  group_state,
  retained_value,
  scan_reply,
  fetched,
  standing,
  lease,
  source,
  derived,
  fenced,
  lookup,
  peers,  // Only `Peers` knows what follows.
};

constexpr LaneKind lane_of(Kind kind) {
  return kind < Kind::publish ? LaneKind::commands : LaneKind::messages;
}

// Then all that the connection has sent, starting with its CONNECT.
struct Handover {
  static constexpr Kind kKind = Kind::handover;
  io::Handle handle;
  Arrival arrival;
};

struct AckResult {
  static constexpr Kind kKind = Kind::result;
  AckToken token;
  mqtt::Fault fault;
};

struct Hold {
  static constexpr Kind kKind = Kind::hold;
  SessionId publisher;
  bool on;
};

struct Barrier {
  static constexpr Kind kKind = Kind::barrier;
  bool is_answer;
};

// Then the cursor's topic, and the keys, each behind its 32-bit size.
struct ScanRequest {
  static constexpr Kind kKind = Kind::scan_request;
  SessionAddress subscriber;
  std::uint64_t job;
  std::uint32_t filter;
  std::uint32_t topic_size;
  std::uint32_t budget_bytes;
};

// Then the routes' values, and the run's packets.
struct Publish {
  static constexpr Kind kKind = Kind::publish;
  AckToken token;
  std::uint32_t routes;
  std::uint16_t count;
  mqtt::Version version;
  std::uint64_t serial = 0;
};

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

// Then the author, and the packet.
struct Retain {
  static constexpr Kind kKind = Kind::retain;
  AckToken token;
  AckToken follower;  // Gets a result once its views are through with it.
  Stamp stamp;
  mqtt::Version version;
  std::uint16_t author_size = 0;
  Fence fence{};
};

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
};

// Then the packet.
struct RetainedValue {
  static constexpr Kind kKind = Kind::retained_value;
  SessionId subscriber;
  std::uint64_t job;
  std::uint32_t filter;
  mqtt::Version version;
};

// Follows the values of one scan. Then the cursor's topic.
struct ScanReply {
  static constexpr Kind kKind = Kind::scan_reply;
  SessionId subscriber;
  std::uint64_t job;
  std::uint32_t filter;
  std::uint32_t next_bytes;
};

// To the route writer, on a lane of its own and without a kind. Then the key.
struct RouteChange {
  matcher::Value value;
  bool insert;
};

// To the control plane, on a lane of its own and without a kind. Then the hash, and the password.
struct Login {
  ShardIndex shard;
  Id<Connection> connection;
  Instant deadline;
  std::uint32_t hash_size;
};

// Removes a struct from the front of `bytes`.
template <typename Record>
Record take(Bytes& bytes) {
  const auto record = load<Record>(bytes.data());
  bytes.remove_prefix(sizeof record);
  return record;
}

inline void append_key(std::string& keys, matcher::Key key) {
  keys.append(bytes_of(static_cast<std::uint32_t>(key.bytes.size()))).append(key.bytes);
}

inline matcher::Key take_key(Bytes& keys) {
  const auto size = take<std::uint32_t>(keys);
  const matcher::Key key{keys.substr(0, size)};
  keys.remove_prefix(size);
  return key;
}

}  // namespace record
}  // namespace switchyard
