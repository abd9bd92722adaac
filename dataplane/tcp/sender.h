// The sending half of a connection: the bytes that are not yet acknowledged, and which of them to
// send next. One shard's thread only.
#pragma once

#include <memory>

#include "dataplane/base/buffer.h"
#include "dataplane/tcp/congestion.h"
#include "dataplane/tcp/loss_recovery.h"
#include "dataplane/tcp/round_trip.h"

namespace switchyard::tcp {

class TcpSender {
 public:
  enum class Fin : std::uint8_t { none, queued, acknowledged };

  // All but the bytes. The SYN is the handshake's business: these begin just past it.
  struct Variables {
    Range flight;                     // SND.UNA and SND.NXT
    std::uint32_t window = 0;         // SND.WND
    std::uint32_t widest_window = 0;  // MAX.SND.WND
    Sequence window_sequence;         // SND.WL1
    Congestion congestion;
    RoundTrip round_trip;
    Instant last_sent;
    Instant timed_at;  // When the one segment that is being timed left.
    Sequence timed_end;
    bool is_timing = false;
    Fin fin = Fin::none;
    std::uint16_t mss = 0;  // The payload of a full segment.
  };

  struct Progress {
    std::uint32_t acknowledged = 0;
    bool began_recovery = false;
  };

  explicit TcpSender(Pool& pool) : queue(pool) {}

  // How large the queue may grow: enough to keep the path full, and a share of what memory is left.
  std::size_t queue_limit(const Pool& pool) const;
  // Whether any data, or the FIN, is not yet acknowledged.
  bool is_busy() const { return !queue.empty() || at.fin == Fin::queued; }

  // What to send now, in a segment with room for `most` bytes. It is empty when nothing may go.
  // `allow_small` overrides the avoidance of silly windows.
  Range choose(std::uint32_t most, bool allow_small, Instant now);
  // Gives a segment that range's sequence number, payload and flags.
  void fill(Range range, Segment& segment) const;
  void note_sent(Range range, Instant now);

  // The segment's acknowledgement must lie in the flight, or at one of its ends.
  Progress acknowledge(const Segment& segment, std::uint32_t window, bool selective, Instant now);
  // The retransmission timer ran out, for the first time in a row or again.
  void time_out(bool selective, bool again);
  // What is in flight was too large for the path, which is no sign of congestion.
  void shrink_segments(std::uint16_t mss, bool selective);
  void abandon();

  Variables at;
  Buffer queue;  // From the start of the flight.

 private:
  Sequence data_end() const { return at.flight.begin + static_cast<std::uint32_t>(queue.size()); }
  Range next_new(std::uint32_t most, bool allow_small) const;
  LossRecovery& recovery(bool selective);

  std::unique_ptr<LossRecovery> recovery_;
};

}  // namespace switchyard::tcp
