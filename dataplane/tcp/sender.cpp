#include "dataplane/tcp/sender.h"

#include "dataplane/tcp/settings.h"

namespace switchyard::tcp {
namespace {

constexpr std::size_t kSmallestLimit = 64 * kKiB;
constexpr std::size_t kLargestLimit = 4 * kMiB;

}  // namespace

std::size_t TcpSender::queue_limit(const Pool& pool) const {
  const std::size_t path = 2 * std::size_t{std::min(at.congestion.window(), at.window)};
  return std::min(std::clamp(path, kSmallestLimit, kLargestLimit),
                  std::max(kGuaranteedBuffer, pool.room() / 8));
}

// There is no Nagle's algorithm: the shard already joins all that a turn produces.
Range TcpSender::next_new(std::uint32_t most, bool allow_small) const {
  const Sequence next = at.flight.end;
  if (next > data_end()) return {};
  const std::uint32_t waiting = data_end() - next;
  const std::uint32_t usable = at.window - std::min(at.window, at.flight.size());
  const std::uint32_t size = std::min({waiting, usable, most});
  // A FIN needs no room in the peer's buffer.
  if (size == waiting) return {next, next + size + (at.fin == Fin::queued ? 1 : 0)};
  // RFC 9293 3.8.6.2.1: no silly windows.
  const bool is_worthwhile = size == most || size >= at.widest_window / 2 || allow_small;
  return {next, next + (is_worthwhile ? size : 0)};
}

Range TcpSender::choose(std::uint32_t most, bool allow_small, Instant now) {
  if (at.flight.empty() && now - at.last_sent > at.round_trip.timeout())
    at.congestion.restart_after_idle(at.mss);
  Range range;
  std::uint32_t pipe = at.flight.size();
  if (recovery_ == nullptr) [[likely]] {
    range = next_new(most, allow_small);
  } else {
    range = recovery_->next_lost(most);
    if (!range.empty() && recovery_->is_urgent()) return range;
    if (range.empty()) range = next_new(most, allow_small);
    if (range.empty()) range = recovery_->last_resort(at.flight, most);
    pipe = recovery_->pipe(at.flight, at.mss);
  }
  return pipe == 0 || pipe + range.size() <= at.congestion.window() ? range : Range{};
}

void TcpSender::fill(Range range, Segment& segment) const {
  segment.sequence = range.begin;
  segment.payload = queue.bytes().substr(range.begin - at.flight.begin, range.size());
  if (range.end >= data_end()) segment.flags |= kPush;
  if (range.end > data_end()) segment.flags |= kFin;
}

void TcpSender::note_sent(Range range, Instant now) {
  at.last_sent = now;
  if (range.begin != at.flight.end) {
    // Karn's rule: an acknowledgement would not say which copy it was for.
    at.is_timing = false;
    return recovery_->note_resent(range);
  }
  at.flight.end = range.end;
  if (std::exchange(at.is_timing, true)) return;
  at.timed_end = range.end;
  at.timed_at = now;
}

TcpSender::Progress TcpSender::acknowledge(const Segment& segment, std::uint32_t window,
                                           bool selective, Instant now) {
  const std::uint32_t flight_before = at.flight.size();
  Progress progress{segment.acknowledgement - at.flight.begin};
  // RFC 5681 2
  const bool is_duplicate = progress.acknowledged == 0 && flight_before != 0 &&
                            segment.length() == 0 && window == at.window;
  if (progress.acknowledged != 0 || segment.sequence >= at.window_sequence) {
    at.window = window;
    at.widest_window = std::max(at.widest_window, window);
    at.window_sequence = segment.sequence;
  }
  if (flight_before == 0) return progress;

  const LossRecovery::Mode mode =
      recovery_ != nullptr ? recovery_->mode() : LossRecovery::Mode::disorder;
  if (progress.acknowledged != 0) {
    if (progress.acknowledged > queue.size()) at.fin = Fin::acknowledged;
    queue.consume(std::min<std::size_t>(progress.acknowledged, queue.size()));
    at.flight.begin = segment.acknowledgement;
    if (at.is_timing && at.flight.begin >= at.timed_end) {
      at.is_timing = false;
      at.round_trip.measure(now - at.timed_at);
    }
    if (mode != LossRecovery::Mode::fast) {
      at.congestion.grow(progress.acknowledged, flight_before, at.mss,
                         mode == LossRecovery::Mode::timeout);
    }
  }
  if (recovery_ == nullptr && (selective ? segment.sack_count == 0 : !is_duplicate))
    return progress;
  progress.began_recovery =
      recovery(selective).on_ack(segment, at.flight, progress.acknowledged, is_duplicate, at.mss);
  if (progress.began_recovery) at.congestion.halve(at.flight.size(), at.mss);
  if (recovery_->is_over()) recovery_.reset();
  return progress;
}

LossRecovery& TcpSender::recovery(bool selective) {
  if (recovery_ == nullptr) recovery_ = std::make_unique<LossRecovery>(at.flight, selective);
  return *recovery_;
}

// RFC 5681 3.1: the threshold stays as it is when the same segment times out again.
void TcpSender::time_out(bool selective, bool again) {
  if (!again) at.congestion.halve(at.flight.size(), at.mss);
  at.congestion.collapse(at.mss);
  at.round_trip.back_off();
  recovery(selective).presume_all_lost(at.flight);
}

void TcpSender::shrink_segments(std::uint16_t mss, bool selective) {
  at.mss = mss;
  recovery(selective).presume_all_lost(at.flight);
}

void TcpSender::abandon() {
  queue.clear();
  recovery_.reset();
  at.flight.end = at.flight.begin;
  at.fin = Fin::none;
}

}  // namespace switchyard::tcp
