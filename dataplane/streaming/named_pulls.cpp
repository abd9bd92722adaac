#include "dataplane/streaming/named_pulls.h"

#include <algorithm>

namespace switchyard {
namespace {

constexpr std::size_t kPullBytes = 16 * kMiB;
// How long a pull that could end still waits for reads that are under way.
constexpr Duration kWaitForMore = std::chrono::milliseconds(50);
constexpr Duration kWaitForAny = std::chrono::seconds(2);

Instant last_moment_of(const Pull& pull) {
  return pull.items.empty() ? pull.deadline + kWaitForAny : pull.deadline;
}

}  // namespace

void Pulls::grant() {
  while (!is_granted_ && !waiting_.empty()) {
    const auto slots =
        static_cast<std::uint32_t>(std::min<std::size_t>(waiting_.front()->most, UINT16_MAX));
    is_granted_ = dispatcher_.grant_puller({slots, kPullBytes});
    if (is_granted_) return;
    waiting_.front()->state = Pull::State::refused;
    waiting_.pop_front();
  }
}

void Pulls::take(stream::DeliveryTag tag, std::uint32_t attempt, const stream::MessageRef& message,
                 Instant now) {
  Pull& pull = *waiting_.front();
  if (pull.items.empty()) pull.deadline = now + kWaitForMore;
  pull.items.push_back({stream::copy_of(message), attempt, tag.id});
  pull.bytes += tag.bytes;
}

bool Pulls::finish(Instant now) {
  if (waiting_.empty()) return false;
  const Pull* const first = waiting_.front().get();
  const bool is_reading = dispatcher_.is_reading();
  std::erase_if(waiting_, [&](const std::shared_ptr<Pull>& pull) {
    const bool could_end = !pull->items.empty() || now >= pull->deadline;
    if (pull->items.size() < pull->most && pull->bytes < kPullBytes &&
        now < last_moment_of(*pull) && (is_reading || !could_end))
      return false;
    pull->state = Pull::State::done;
    is_granted_ &= pull.get() != first;
    return true;
  });
  if (waiting_.empty()) dispatcher_.leave(stream::kPuller);
  return !is_granted_ && !waiting_.empty();
}

Instant Pulls::next_deadline(Instant now) const {
  Instant next = Instant::max();
  for (const std::shared_ptr<Pull>& pull : waiting_)
    next = std::min(next, now < pull->deadline ? pull->deadline : last_moment_of(*pull));
  return next;
}

}  // namespace switchyard
