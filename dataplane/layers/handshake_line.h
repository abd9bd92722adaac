// The bytes of TLS handshakes that wait for their share of a turn. One shard's thread only.
#pragma once

#include <deque>
#include <string>
#include <utility>

#include "dataplane/io/transport.h"

namespace switchyard::layers {

struct Pacing {
  Duration budget = std::chrono::microseconds(500);  // A turn starts no step after this long.
  std::size_t most_newcomers = 4096;
  std::size_t most_bytes = 16 * kMiB;
};

// Handshakes that have begun take turns with newcomers, so that under a flood those that have cost
// a signature still finish.
class HandshakeLine {
 public:
  struct Entry {
    io::SocketId socket;
    std::uint64_t ticket;
    std::string bytes;
  };

  explicit HandshakeLine(const Pacing& pacing) : pacing_(pacing) {}

  bool empty() const { return newcomers_.empty() && begun_.empty(); }

  // Returns the ticket, or 0 when the line is full.
  std::uint64_t join(io::SocketId socket, Bytes bytes, bool has_begun) {
    if (bytes_ + bytes.size() > pacing_.most_bytes ||
        (!has_begun && newcomers_.size() >= pacing_.most_newcomers))
      return 0;
    bytes_ += bytes.size();
    (has_begun ? begun_ : newcomers_).push_back({socket, ++tickets_, std::string(bytes)});
    return tickets_;
  }

  Entry take() {
    took_begun_ = !begun_.empty() && (newcomers_.empty() || !took_begun_);
    std::deque<Entry>& line = took_begun_ ? begun_ : newcomers_;
    Entry entry = std::move(line.front());
    line.pop_front();
    bytes_ -= entry.bytes.size();
    return entry;
  }

 private:
  const Pacing pacing_;
  std::deque<Entry> newcomers_;
  std::deque<Entry> begun_;
  std::size_t bytes_ = 0;
  std::uint64_t tickets_ = 0;
  bool took_begun_ = false;
};

}  // namespace switchyard::layers
