#include "dataplane/tcp/loss_recovery.h"

#include <algorithm>

namespace switchyard::tcp {
namespace {

constexpr std::uint32_t kDuplicateThreshold = 3;

Range front_of(Range range, std::uint32_t most) {
  return {range.begin, range.begin + std::min(range.size(), most)};
}

}  // namespace

bool LossRecovery::on_ack(const Segment& segment, Range flight, std::uint32_t acknowledged,
                          bool is_duplicate, std::uint32_t mss) {
  if (acknowledged != 0) {
    sacked_.remove_below(flight.begin);
    lost_end_ = std::max(lost_end_, flight.begin);
    resent_end_ = std::max(resent_end_, flight.begin);
    // RFC 6582 4: without SACK, duplicates at the point itself may only echo needless copies.
    const bool may_echo = mode_ == Mode::timeout && !selective_ && flight.begin == point_;
    if (mode_ != Mode::disorder && flight.begin >= point_ && !may_echo) mode_ = Mode::disorder;
    if (mode_ == Mode::fast && !selective_) {
      // RFC 6582 3.2: a partial acknowledgement shows the next loss. All but one of the segments
      // that it covers were counted as duplicates.
      duplicates_ -= std::min(duplicates_, (acknowledged - 1) / mss);
      presume_first_lost(flight, mss);
    } else {
      duplicates_ = 0;
    }
  }
  // RFC 6675 2: with SACK, a duplicate is any acknowledgement that reports something new.
  if (selective_ ? note_sacks(segment, flight) : is_duplicate) ++duplicates_;

  const Sequence loss_end = end_of_loss(flight, mss);
  const bool begins =
      mode_ == Mode::disorder && (duplicates_ >= kDuplicateThreshold || loss_end > flight.begin);
  if (begins) {
    mode_ = Mode::fast;
    point_ = flight.end;
    resent_end_ = flight.begin;
    presume_first_lost(flight, mss);
    rescue_after_ = lost_end_;
  }
  if (mode_ == Mode::fast) lost_end_ = std::max(lost_end_, loss_end);
  return begins;
}

// A block outside the flight is a report of a duplicate, or false. So is one at its very start,
// which the peer would have acknowledged.
bool LossRecovery::note_sacks(const Segment& segment, Range flight) {
  bool is_news = false;
  for (const Range block : segment.sacks()) {
    if (block.begin.is_between(flight.begin, flight.end) && block.begin != flight.begin &&
        block.end.is_between(block.begin, flight.end) && sacked_.missing(block) != 0) {
      is_news |= sacked_.add(block);
    }
  }
  return is_news;
}

// IsLost: a hole is lost once three ranges, or more than two segments, are reported beyond it.
Sequence LossRecovery::end_of_loss(Range flight, std::uint32_t mss) const {
  const std::span<const Range> ranges = sacked_.ranges();
  std::uint32_t bytes = 0;
  for (std::size_t count = 1; count <= ranges.size(); ++count) {
    const Range range = ranges[ranges.size() - count];
    bytes += range.size();
    if (count >= kDuplicateThreshold || bytes > (kDuplicateThreshold - 1) * mss) return range.begin;
  }
  return flight.begin;
}

void LossRecovery::presume_first_lost(Range flight, std::uint32_t mss) {
  lost_end_ = std::max(lost_end_, front_of(flight, mss).end);
  urgent_ = true;
}

// RFC 2018 5: the peer may have thrown away what it reported.
void LossRecovery::presume_all_lost(Range flight) {
  mode_ = Mode::timeout;
  sacked_.clear();
  duplicates_ = 0;
  point_ = lost_end_ = flight.end;
  resent_end_ = flight.begin;
  urgent_ = true;
}

std::uint32_t LossRecovery::pipe(Range flight, std::uint32_t mss) const {
  const std::uint32_t first_copies = sacked_.missing({lost_end_, flight.end});
  // Without SACK, each duplicate stands for one segment that has left the network.
  const std::uint64_t arrived = selective_ ? 0 : std::uint64_t{duplicates_} * mss;
  return first_copies - static_cast<std::uint32_t>(std::min<std::uint64_t>(arrived, first_copies)) +
         sacked_.missing({flight.begin, resent_end_});
}

Range LossRecovery::first_hole_before(Sequence end, std::uint32_t most) const {
  return front_of(sacked_.first_gap({resent_end_, end}), most);
}

Range LossRecovery::next_lost(std::uint32_t most) const {
  return first_hole_before(lost_end_, most);
}

Range LossRecovery::last_resort(Range flight, std::uint32_t most) const {
  if (mode_ != Mode::fast || !selective_) return {};
  const Sequence reported_end = sacked_.empty() ? flight.begin : sacked_.ranges().back().end;
  if (const Range hole = first_hole_before(reported_end, most); !hole.empty()) return hole;
  // The rescue: once in a recovery, the tail, whose loss nothing else would show.
  const Range tail{std::max(reported_end, resent_end_), flight.end};
  if (flight.begin <= rescue_after_) return {};
  return {tail.end - std::min(tail.size(), most), tail.end};
}

void LossRecovery::note_resent(Range range) {
  urgent_ = false;
  const bool is_rescue =
      range.begin >= lost_end_ && (sacked_.empty() || range.begin >= sacked_.ranges().back().end);
  if (is_rescue) {
    rescue_after_ = point_;
  } else {
    resent_end_ = range.end;
  }
}

}  // namespace switchyard::tcp
