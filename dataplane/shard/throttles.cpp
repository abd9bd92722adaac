#include "dataplane/shard/throttles.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

// A client that has been quiet may send this long's worth at once.
constexpr Duration kBurst = std::chrono::seconds(1);

}  // namespace

void Throttles::configure(Session& session) {
  const std::uint32_t rate = session.acl.profile().limits.publishes_per_second;
  const Duration gap = rate == 0 ? Duration::zero() : (kBurst + Duration(rate - 1)) / rate;
  if (session.throttle && session.throttle->gap == gap) return;
  if (session.throttle && session.throttle->timer.is_set()) release(session);
  session.throttle = rate == 0 ? nullptr : std::make_unique<Session::Throttle>();
  if (session.throttle) session.throttle->gap = gap;
}

void Throttles::charge(Session& session) {
  Session::Throttle& throttle = *session.throttle;
  throttle.paid_until = std::max(throttle.paid_until, shard_.now) + throttle.gap;
  const Instant next = throttle.paid_until + throttle.gap - kBurst;
  if (next <= shard_.now || throttle.timer.is_set()) return;
  ++session.holds;
  shard_.stats[Stat::throttled].add();
  shard_.set_timer(throttle.timer, TimerKind::throttle, Sessions::id_of(session).index, next);
}

void Throttles::release(Session& session) {
  shard_.backpressure.receive({Sessions::id_of(session), false});
}

}  // namespace switchyard
