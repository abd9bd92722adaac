// The receiving half of a connection: its window, and the bytes that its user has not read. One
// shard's thread only.
#pragma once

#include <memory>

#include "dataplane/tcp/reassembly.h"

namespace switchyard::tcp {

class Receiver {
 public:
  // All but the bytes.
  struct Variables {
    Sequence next;  // RCV.NXT
    std::uint32_t capacity = 0;
    Sequence fin_at;
    bool has_fin = false;   // It may lie beyond a gap.
    bool finished = false;  // `next` has passed it.
  };

  struct Outcome {
    Bytes passed;                // For the user at once: they were not kept.
    bool was_irregular = false;  // Repeated, beyond a gap, in one, or past the window.
    bool lacked_memory = false;
  };

  explicit Receiver(Pool& pool) : unread(pool) {}

  // The right edge never moves left, since only reading takes bytes out of `unread`.
  std::uint32_t window() const { return at.capacity - static_cast<std::uint32_t>(unread.size()); }

  // RFC 9293 3.10.7.4, but for a segment that only touches the window. Its acknowledgement counts
  // too, which a closed window and a simultaneous close both need.
  bool is_acceptable(const Segment& segment) const {
    return segment.sequence.is_between(at.next - segment.length(), at.next + window());
  }

  // Takes the data and FIN of an acceptable segment. With `may_pass`, the user is waiting.
  Outcome accept(const Segment& segment, bool may_pass, Pool& pool);
  // Keeps bytes that lie beyond a gap. False when a limit kept some out.
  bool keep_for_later(Sequence sequence, Bytes bytes, Pool& pool);

  Variables at;
  Buffer unread;
  std::unique_ptr<Reassembly> reassembly;  // Null while there is no gap.

 private:
  void accept_in_order(Bytes bytes, bool may_pass, const Pool& pool, Outcome& outcome);
};

}  // namespace switchyard::tcp
