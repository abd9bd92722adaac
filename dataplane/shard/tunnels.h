// Where the shards meet the thread that runs the mesh links. A link from another site logs in as a
// client, and then sends its own protocol inside AUTH packets: a tunnel. Each part says who may use
// it.
#pragma once

#include <atomic>
#include <compare>
#include <memory>
#include <string>

#include "dataplane/access/user.h"
#include "dataplane/base/doorbell.h"
#include "dataplane/base/mailbox.h"
#include "dataplane/base/slab.h"

namespace switchyard {

struct Connection;

// The body of a tunnel's packet starts with this, which no reason code of AUTH does.
inline constexpr Bytes kTunnelMark = "SYL";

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

  // The route writer. Seq_cst, as the doorbell needs.
  void note_route_changes() {
    if (watches_routes.load() && !have_routes_changed.exchange(true)) doorbell.ring();
  }

  // The shards post, and the links' thread takes.
  Mailbox<TunnelPiece> pieces;
  std::atomic<std::size_t> unread{0};  // Relaxed: it guards only a limit.
  Doorbell doorbell;
  // The links' thread sets the first two, and clears the third.
  std::atomic<bool> is_open{false};
  std::atomic<bool> watches_routes{false};
  std::atomic<bool> have_routes_changed{false};
};

}  // namespace switchyard
