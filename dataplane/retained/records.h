// The records that pass between a retained topic's owner, its publishers and its subscribers.
#pragma once

#include "dataplane/message/retained_stamp.h"
#include "dataplane/runtime/records.h"
#include "dataplane/session/session.h"

namespace switchyard {

// A retained message is not mapped until its fence has passed: see `ViewFences`. Number 0 always
// has.
struct Fence {
  std::uint64_t number = 0;
  ShardIndex shard = 0;
};

namespace record {

// Then the author, and the packet.
struct Retain {
  static constexpr Kind kKind = Kind::retain;
  AckToken token;
  AckToken follower;  // Gets a result once its views are through with it.
  Stamp stamp;
  mqtt::Version version;
  std::uint16_t author_size = 0;
  Fence fence{};
  bool is_resync = false;  // Another node sends it in case this one has missed it.
};

// Then the cursor's topic, and the keys, each behind its 32-bit size.
struct ScanRequest {
  static constexpr Kind kKind = Kind::scan_request;
  SessionId subscriber;
  std::uint64_t job;
  std::uint32_t filter;
  std::uint32_t topic_size;
  std::uint32_t budget_bytes;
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

}  // namespace record

}  // namespace switchyard
