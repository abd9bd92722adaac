#include "dataplane/delivery/throttles.h"

#include "dataplane/delivery/sessions.h"
#include "dataplane/runtime/runtime.h"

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
  throttle.paid_until = std::max(throttle.paid_until, runtime_.now) + throttle.gap;
  const Instant next = throttle.paid_until + throttle.gap - kBurst;
  if (next <= runtime_.now || throttle.timer.is_set()) return;
  ++session.holds;
  runtime_.stats[Stat::throttled].add();
  runtime_.set_timer(throttle.timer, TimerKind::throttle, Sessions::id_of(session).index, next);
}

void Throttles::release(Session& session) { sessions_.set_held(Sessions::id_of(session), false); }

}  // namespace switchyard
