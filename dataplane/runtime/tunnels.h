// Where the shards meet the thread that runs the mesh links. Each part says who may use it.
#pragma once

#include "dataplane/base/doorbell.h"
#include "dataplane/base/mailbox.h"
#include "dataplane/values/links.h"

namespace switchyard {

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

  void post_from_node(NodeMessage message) {
    unread.fetch_add(message.footprint(), std::memory_order_relaxed);
    node_messages.post(std::move(message));
    doorbell.ring();
  }

  // Whoever changes the trie. Seq_cst, as the doorbell needs.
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
  Mailbox<NodeMessage> node_messages;
  std::atomic<std::size_t> unread{0};  // Relaxed: it guards only a limit.
  Doorbell doorbell;
  // The links' thread sets the first three, and clears the others. All are seq_cst.
  std::atomic<bool> is_open{false};
  std::atomic<bool> has_links{false};
  std::atomic<bool> has_links_without_grants{false};  // They dialled in before one was needed.
  std::atomic<bool> have_routes_changed{false};
  std::atomic<bool> has_retained_changed{false};
  // A `LinkLogState`, which the shard of the links' log sets. Seq_cst, as the doorbell needs.
  std::atomic<std::uint64_t> log_term{0};
  std::atomic<bool> is_handing_over{false};
  std::atomic<std::uint8_t> other_host{0};
  // Each shard uses its own. They are made before `has_links` is first set, which publishes them.
  std::vector<RetainedChanges> retained_changes;
  SpoolGate spool_gate;  // Only the shard of the links' own session. Empty: nothing is refused.
};

}  // namespace switchyard
