#include "dataplane/shard/idle_strategy.h"

#include <sched.h>
#include <sys/prctl.h>

#include <thread>

namespace switchyard {
namespace {

// About what a sleep and a wake-up cost, so spinning for it at most doubles that.
constexpr Duration kSpin = std::chrono::microseconds(2);

// A packet does not end a nap, so that is put off until a conversation has paused.
constexpr Duration kSpinOnADevice = std::chrono::milliseconds(1);

constexpr Duration kPeriod = std::chrono::milliseconds(5);
constexpr Duration kBusyFleetGap = std::chrono::microseconds(25);  // 40,000 packets a second.
constexpr std::uint64_t kFullTurn = 64;

}  // namespace

IdleStrategy::IdleStrategy(Shard& shard, IdleSettings settings, bool shares_cpu, bool polls_device)
    : shard_(shard), settings_(settings), shares_cpu_(shares_cpu), polls_device_(polls_device) {
  // By default the kernel may stretch a nap by 50 µs.
  prctl(PR_SET_TIMERSLACK, 1000);
}

Duration IdleStrategy::after(std::size_t work) {
  if (work != 0) {
    last_work_ = shard_.runtime.now;
    if (should_coalesce()) std::this_thread::sleep_for(settings_.coalesce);
    return Duration::zero();
  }
  const bool in_the_way = shares_cpu_ || shard_.runtime.outbox.awaits_route_writer();
  if (settings_.busy_poll) {
    if (in_the_way) sched_yield();
    return Duration::zero();
  }
  const Duration spin = polls_device_ ? kSpinOnADevice : kSpin;
  return !in_the_way && shard_.runtime.now - last_work_ < spin ? Duration::zero()
                                                               : shard_.prepare_to_sleep();
}

// When a fleet sends one packet at a time, waking and sending for each costs as much as all the
// rest. A nap lets packets gather, as a network card's interrupt moderation does. It is never taken
// at low rates, nor for clients in a tight loop, nor when turns are full without it.
bool IdleStrategy::should_coalesce() {
  const std::uint64_t receives = shard_.mqtt_protocol.ingress.sporadic_receives();
  const std::uint64_t in_turn = receives - std::exchange(receives_before_turn_, receives);
  if (in_turn == 0 || settings_.busy_poll || polls_device_) return false;
  if (const Duration elapsed = shard_.runtime.now - period_start_; elapsed >= kPeriod) {
    const std::uint64_t in_period = receives - std::exchange(receives_before_period_, receives);
    fleet_is_busy_ = in_period >= static_cast<std::uint64_t>(elapsed / kBusyFleetGap);
    period_start_ = shard_.runtime.now;
  }
  return fleet_is_busy_ && in_turn < kFullTurn && !shard_.network.sender.has_work();
}

}  // namespace switchyard
