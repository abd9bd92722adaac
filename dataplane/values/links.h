// What the shards and the thread that runs the mesh links say to each other. A link from another
// site logs in as a client, and then sends its own protocol inside AUTH packets: a tunnel.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "dataplane/access/user.h"
#include "dataplane/base/time.h"
#include "dataplane/values/filter_summary.h"

namespace switchyard {

// The body of a tunnel's packet starts with this, which no reason code of AUTH does.
inline constexpr Bytes kTunnelMark = "SYL";

inline constexpr const char* kNeedsLinkingGrant =
    "a link's user needs a profile whose subscribe.allow names $SYS/mesh";

// The broker's default limit on a packet, and room for what a bridge adds.
inline constexpr std::size_t kLargestLinkMessage = 16 * kMiB + 4 * kKiB;

// Why the links cannot take a message with this topic and size at present, or null.
using SpoolGate = std::function<const char*(Bytes topic, std::size_t size)>;

// The topics whose retained values have changed on one shard since the links last asked.
struct alignas(kCacheLine) RetainedChanges {
  static constexpr std::size_t kMostBytes = kMiB;

  std::string topics;  // Each is ended by a NUL, which no topic has.
  bool has_overflowed = false;
};

struct TunnelId {
  std::size_t shard = 0;
  std::uint32_t index = 0;
  std::uint32_t generation = 0;
  std::string client_id;  // Generations wrap, and a stranger must never get a link's bytes.
  std::uint8_t node = 0;  // The node that has the connection, if that is not this one.

  auto operator<=>(const TunnelId&) const = default;
};

struct TunnelPiece {
  TunnelId from;
  std::shared_ptr<const access::User> user;  // Null for an anonymous client.
  std::string bytes;                         // None: the connection has gone.

  std::size_t footprint() const { return sizeof *this + from.client_id.size() + bytes.size(); }
};

// From the links' thread of another node.
struct NodeMessage {
  std::uint8_t node = 0;
  bool follows_gap = false;  // Earlier ones from that node may have been lost.
  std::string bytes;

  std::size_t footprint() const { return sizeof *this + bytes.size(); }
};

// Who may use the links' log.
struct LinkLogState {
  // 0 unless this node leads the log and may acknowledge. It is new each time that begins.
  std::uint64_t term = 0;
  bool is_handing_over = false;  // The links are to come to rest, and then release the log.
  std::uint8_t other_host = 0;   // The live node that leads the log, if that is not this one.

  bool operator==(const LinkLogState&) const = default;
};

// One round of questions. Each shard has a part, which is its own until `shards_left` is 0.
struct RetainedQuery {
  static constexpr std::size_t kMostValueBytes = 4 * kMiB;  // Of one part, past its first value.

  struct Value {
    std::string topic;
    std::string packet;             // An MQTT 5 PUBLISH, or nothing if the topic has no value.
    std::optional<WallTime> since;  // If that is known.
  };
  struct Part {
    // Each topic that is read moves from the first of these to the second.
    std::vector<std::string> unread;
    std::vector<Value> values;
    // The next few topics that have values are listed, from this one on. At the end it is reset.
    std::optional<std::string> cursor;
    std::vector<std::string> listed;
    RetainedChanges changes;
  };

  explicit RetainedQuery(std::size_t shards) : parts(shards), shards_left(shards) {}

  std::vector<Part> parts;
  std::atomic<std::size_t> shards_left;  // Seq_cst: it publishes `parts`, and a doorbell follows.
};

// The filters that something in this broker reads, apart from the links' own session.
struct FilterSurvey {
  explicit FilterSurvey(std::size_t shards) : found(shards), shards_left(shards) {}

  std::vector<FilterSummary> found;      // Each shard fills its own.
  std::atomic<std::size_t> shards_left;  // Seq_cst: it publishes `found`, and a doorbell follows.
};

}  // namespace switchyard
