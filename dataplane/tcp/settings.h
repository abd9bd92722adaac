// What a TCP/IP host is told at the start, and its fixed limits. Read-only; any thread.
#pragma once

#include <array>
#include <vector>

#include "dataplane/base/bytes.h"
#include "dataplane/tcp/ip/address.h"

namespace switchyard::tcp {

struct ListeningPort {
  std::uint16_t port = 0;
  std::uint16_t number = 0;  // Given in the events that accept its connections.
};

using SecretKey = std::array<unsigned char, 16>;

// A connection may keep this much each way whatever the memory, so that it can make progress.
inline constexpr std::size_t kGuaranteedBuffer = 4 * kKiB;

// The limits are of one shard.
struct Settings {
  Attachment attachment;
  std::vector<ListeningPort> listeners;
  SecretKey key{};              // For sequence numbers and cookies.
  std::uint64_t hash_seed = 0;  // For flow tables and steering.

  std::size_t memory_bytes = 64 * kMiB;  // For what is unacknowledged, unread or out of order.
  std::uint32_t receive_window_bytes = 256 * kKiB;
  std::size_t max_half_open = 1024;    // Past it, a SYN gets a cookie.
  std::size_t max_closing = 65'536;    // Past it, closing resets.
  std::size_t max_time_wait = 65'536;  // Past it, TIME-WAIT is left out.
};

}  // namespace switchyard::tcp
