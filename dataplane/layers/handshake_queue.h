// The bytes of TLS handshakes that wait for their share of a turn. One shard's thread only.
#pragma once

#include <deque>
#include <string>
#include <utility>

#include "dataplane/io/transport.h"

namespace switchyard::layers {

struct HandshakeLimits {
  Duration budget = std::chrono::microseconds(500);  // A turn starts no step after this long.
  std::size_t most_new = 4096;
  std::size_t most_bytes = 16 * kMiB;
};

// Handshakes that have begun take turns with new ones, so that under a flood those that have cost
// a signature still finish.
class HandshakeQueue {
 public:
  struct Entry {
    io::SocketId socket;
    std::uint64_t ticket;
    std::string bytes;
  };

  explicit HandshakeQueue(const HandshakeLimits& limits) : limits_(limits) {}

  bool empty() const { return new_.empty() && begun_.empty(); }

  // Returns the ticket, or 0 when the queue is full.
  std::uint64_t join(io::SocketId socket, Bytes bytes, bool has_begun) {
    if (bytes_ + bytes.size() > limits_.most_bytes ||
        (!has_begun && new_.size() >= limits_.most_new))
      return 0;
    bytes_ += bytes.size();
    (has_begun ? begun_ : new_).push_back({socket, ++tickets_, std::string(bytes)});
    return tickets_;
  }

  Entry take() {
    took_begun_ = !begun_.empty() && (new_.empty() || !took_begun_);
    std::deque<Entry>& queue = took_begun_ ? begun_ : new_;
    Entry entry = std::move(queue.front());
    queue.pop_front();
    bytes_ -= entry.bytes.size();
    return entry;
  }

 private:
  const HandshakeLimits limits_;
  std::deque<Entry> new_;
  std::deque<Entry> begun_;
  std::size_t bytes_ = 0;
  std::uint64_t tickets_ = 0;
  bool took_begun_ = false;
};

}  // namespace switchyard::layers
