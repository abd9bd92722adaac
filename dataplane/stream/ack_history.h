// Decides whether an unanswered delivery counts against its message. A consumer that crashes or
// hangs on one message also leaves its other deliveries unanswered, and those must use up no
// attempts. The owning shard's thread only.
#pragma once

#include <optional>

#include "dataplane/stream/leases.h"

namespace switchyard::stream {

// Which deliveries one connection, or one pull, has answered.
class AckHistory {
 public:
  // The consumer has acknowledged or refused the delivery with this lease, however late.
  void note_answer(std::uint64_t lease, Instant now) {
    answered_at_ = now;
    if (!last_answered_ || is_later(lease, *last_answered_)) last_answered_ = lease;
    if (unanswered_ && !is_later(unanswered_->lease, lease)) unanswered_.reset();
  }

  // Call for each lease that a disconnect or its deadline ends. `holds_others` says whether other
  // leases are still open. True if only this lease's message can have caused the failure.
  bool note_unanswered(const Lease& lease, bool holds_others) {
    const std::uint64_t message = lease.message != nullptr ? lease.message->id() : kSeveral;
    if (!unanswered_) unanswered_ = {lease.id, message};
    if (unanswered_->message != message) unanswered_->message = kSeveral;
    if (is_later(lease.id, unanswered_->lease)) unanswered_->lease = lease.id;
    return !holds_others && unanswered_->message != kSeveral;
  }

  // Whether the consumer has answered a later delivery, and was still answering in the second half
  // of this lease. If so it has skipped this message, and has not hung on another.
  bool has_passed_over(const Lease& lease, Instant now) const {
    return last_answered_ && is_later(*last_answered_, lease.id) &&
           answered_at_ - lease.since >= now - answered_at_;
  }
  bool has_answered_since(Instant time) const { return last_answered_ && answered_at_ >= time; }

 private:
  static constexpr std::uint64_t kSeveral = UINT64_MAX;

  // The unanswered deliveries that came after the last answered one.
  struct Unanswered {
    std::uint64_t lease;    // The latest.
    std::uint64_t message;  // The message's `id`, if they are all of one message.
  };

  // Lease ids count up, and wrap.
  static bool is_later(std::uint64_t one, std::uint64_t other) {
    return static_cast<std::int64_t>(one - other) > 0;
  }

  std::optional<std::uint64_t> last_answered_;
  Instant answered_at_;
  std::optional<Unanswered> unanswered_;
};

}  // namespace switchyard::stream
