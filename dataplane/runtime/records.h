// What shards write to each other and to the control plane. A record is its kind, a struct, and
// then the bytes that the struct's comment names. Each module declares the structs of its own
// kinds.
#pragma once

#include <cstdint>

#include "dataplane/runtime/ack_token.h"
#include "dataplane/runtime/fabric.h"

namespace switchyard {

struct Connection;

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
  group_choice,
  membership,
  group_state,
  retained_value,
  scan_reply,
  fetched,
  consumer_status,
  lease,
  source_event,
  derived,
  fenced,
  lookup,
  peers,
  group_forward,
  route_probe,
  count,
};

constexpr LaneKind lane_of(Kind kind) {
  return kind < Kind::publish ? LaneKind::commands : LaneKind::messages;
}

struct AckResult {
  static constexpr Kind kKind = Kind::result;
  AckToken token;
  mqtt::Fault fault;
};

struct Hold {
  static constexpr Kind kKind = Kind::hold;
  PublisherAddress publisher;
  bool on;
};

struct Barrier {
  static constexpr Kind kKind = Kind::barrier;
  bool is_answer;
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
