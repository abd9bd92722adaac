// Decides what is lost and what to send again: RFC 6675 with SACK, RFC 6582 without, and everything
// after a timeout. A sender has one only while something is amiss. One shard's thread only.
#pragma once

#include "dataplane/tcp/ip/packet.h"
#include "dataplane/tcp/range_set.h"

namespace switchyard::tcp {

// Throughout, `flight` is what has been sent and not acknowledged, and `most` is a segment's room.
class LossRecovery {
 public:
  enum class Mode : std::uint8_t {
    disorder,  // Too few duplicate acknowledgements to call anything lost.
    fast,      // The window has been halved, and stays as it is.
    timeout,   // The window grows again while all that was in flight is sent anew.
  };

  LossRecovery(Range flight, bool selective)
      : selective_(selective), lost_end_(flight.begin), resent_end_(flight.begin) {}

  Mode mode() const { return mode_; }
  bool is_over() const { return mode_ == Mode::disorder && duplicates_ == 0 && sacked_.empty(); }

  // `acknowledged` bytes have just left the flight. True when this begins a fast recovery.
  bool on_ack(const Segment& segment, Range flight, std::uint32_t acknowledged, bool is_duplicate,
              std::uint32_t mss);
  void presume_all_lost(Range flight);

  // RFC 6675's pipe: the bytes that are still in the network.
  std::uint32_t pipe(Range flight, std::uint32_t mss) const;
  // Whether the next retransmission goes whatever the congestion window says.
  bool is_urgent() const { return urgent_; }
  // NextSeg's first rule, and its last two for when there is no new data. Either may be empty.
  Range next_lost(std::uint32_t most) const;
  Range last_resort(Range flight, std::uint32_t most) const;
  void note_resent(Range range);

 private:
  bool note_sacks(const Segment& segment, Range flight);
  Sequence end_of_loss(Range flight, std::uint32_t mss) const;
  void presume_first_lost(Range flight, std::uint32_t mss);
  Range first_hole_before(Sequence end, std::uint32_t most) const;

  const bool selective_;
  Mode mode_ = Mode::disorder;
  bool urgent_ = false;
  std::uint32_t duplicates_ = 0;
  Sequence point_;         // RecoveryPoint: it ends when this is acknowledged.
  Sequence lost_end_;      // What is before this and not in `sacked_` is lost.
  Sequence resent_end_;    // HighRxt
  Sequence rescue_after_;  // RescueRxt
  RangeSet sacked_;
};

}  // namespace switchyard::tcp
