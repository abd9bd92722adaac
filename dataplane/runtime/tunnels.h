// Where the shards meet the thread that runs the mesh links. A link from another site logs in as a
// client, and then sends its own protocol inside AUTH packets: a tunnel. Each part says who may use
// it.
#pragma once

#include <atomic>
#include <compare>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dataplane/access/user.h"
#include "dataplane/base/doorbell.h"
#include "dataplane/base/mailbox.h"
#include "dataplane/base/slab.h"

namespace switchyard {

struct Connection;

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

  auto operator<=>(const TunnelId&) const = default;
};

struct TunnelPiece {
  TunnelId from;
  std::shared_ptr<const access::User> user;  // Null for an anonymous client.
  std::string bytes;                         // None: the connection has gone.

  std::size_t footprint() const { return sizeof *this + from.client_id.size() + bytes.size(); }
};

struct Tunnels {
  // A connection that would add to this many unread bytes is closed.
  static constexpr std::size_t kMostUnread = 128 * kMiB;
  static constexpr std::size_t kMostUnsent = 64 * kMiB;  // The same, of one connection's output.

  // Any shard.
  void post(TunnelPiece piece) {
    unread.fetch_add(piece.footprint(), std::memory_order_relaxed);
    pieces.post(std::move(piece));
    doorbell.ring();
  }

  // The route writer. Seq_cst, as the doorbell needs.
  void note_route_changes() {
    if (has_links.load() && !have_routes_changed.exchange(true)) doorbell.ring();
  }

  // The shard that owns the topic. It wakes the links' thread once for each batch.
  void note_retained(std::size_t shard, Bytes topic) {
    if (!has_links.load() || topic.starts_with('$')) return;
    RetainedChanges& changes = retained_changes[shard];
    const bool is_first = changes.topics.empty();
    if (changes.topics.size() > RetainedChanges::kMostBytes) {
      changes.has_overflowed = true;
    } else {
      changes.topics.append(topic).push_back('\0');
    }
    if (is_first && !has_retained_changed.exchange(true)) doorbell.ring();
  }

  // The shards post, and the links' thread takes.
  Mailbox<TunnelPiece> pieces;
  std::atomic<std::size_t> unread{0};  // Relaxed: it guards only a limit.
  Doorbell doorbell;
  // The links' thread sets the first three, and clears the others. All are seq_cst.
  std::atomic<bool> is_open{false};
  std::atomic<bool> has_links{false};
  std::atomic<bool> has_links_without_grants{false};  // They dialled in before one was needed.
  std::atomic<bool> have_routes_changed{false};
  std::atomic<bool> has_retained_changed{false};
  // Each shard uses its own. They are made before `has_links` is first set, which publishes them.
  std::vector<RetainedChanges> retained_changes;
  SpoolGate spool_gate;  // Only the shard of the links' own session. Empty: nothing is refused.
};

}  // namespace switchyard
