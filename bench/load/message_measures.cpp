// The measures that count messages.
#include <fmt/core.h>

#include <map>

#include "bench/load/measures.h"
#include "bench/load/subscriptions.h"
#include "bench/load/sweep.h"
#include "bench/load/traffic.h"

namespace switchyard::bench {
namespace {

using namespace std::chrono_literals;

// Linux acknowledges a connection's first sixteen segments on arrival. Over loopback that work is
// done on the sender's CPU, which would flatter the broker, so warming up goes past it.
constexpr std::size_t kWarmWrites = 20;
// Not every cluster has passed a subscription on when it confirms it.
constexpr Duration kSubscriptionSpread = 250ms;
constexpr std::size_t kFirstSweptRate = 1000;
// A rate is sustained when this share of its messages left in time.
constexpr double kSustainedShare = 0.95;
constexpr Bytes kStoredMessages = "$sub/bench/fleet/all";

// A rate of 0 floods.
Result<> warm_up(Fleet& fleet, Traffic& traffic, std::size_t rate) {
  const Workload& workload = fleet.workload();
  const Duration duration = fleet.options().warm_up;
  if (duration == 0ns) return {};
  if (rate != 0) return traffic.pace("warming up", duration, rate);
  return traffic.flood("warming up", duration,
                       kWarmWrites * std::max(workload.publishers * workload.messages_per_write,
                                              workload.audiences));
}

Result<> measure_rate(Fleet& fleet, Traffic& traffic, std::size_t rate, Report& report) {
  const Duration duration = fleet.options().duration;
  fleet.checker().take_latencies();
  const std::uint64_t before = fleet.checker().deliveries();
  Result<> done = measure(fleet, report, [&] {
    return rate != 0 ? traffic.pace("measuring", duration, rate)
                     : traffic.flood("measuring", duration);
  });
  report.latencies = fleet.checker().take_latencies();
  report.count = fleet.checker().deliveries() - before;
  return done;
}

Result<> measure_rates(Fleet& fleet, Traffic& traffic, std::size_t first_rate, Report& report) {
  const double seconds = std::chrono::duration<double>(fleet.options().duration).count();
  std::map<std::size_t, LoadStep> steps;
  Result<> swept = sweep(first_rate, [&](std::size_t rate) -> Result<bool> {
    fmt::print(stderr, "{}: trying {} messages a second\n", report.workload.name, rate);
    Report trial{report.workload, report.protocol};
    const std::uint64_t before = traffic.published();
    if (Result<> done = measure_rate(fleet, traffic, rate, trial); !done) return done.error();
    const double published = static_cast<double>(traffic.published() - before) / seconds;
    const bool is_sustained = published >= kSustainedShare * static_cast<double>(rate) &&
                              trial.latencies.percentile(99) <= fleet.options().max_latency;
    if (is_sustained || steps.empty()) report = trial;
    steps[rate] = {rate, published, trial.latencies, is_sustained};
    return is_sustained;
  });
  for (const auto& [rate, step] : steps) report.steps.push_back(step);
  return swept;
}

}  // namespace

Result<> measure_messages(Fleet& fleet, Report& report) {
  const Options& options = fleet.options();
  if (Result<> ready = in_turn(
          {[&] { return fleet.connect(fleet.workload().clients()); },
           [&] { return Subscriptions(fleet).subscribe(); },
           [&] { return fleet.rest(options.subscriber_broker ? kSubscriptionSpread : 0ms); }});
      !ready)
    return ready;
  Traffic traffic(fleet);
  const std::size_t rate = options.sweeps ? options.shape.rate.value_or(kFirstSweptRate)
                                          : fleet.workload().messages_per_second;
  if (Result<> warm = warm_up(fleet, traffic, rate); !warm) return warm;
  return (options.sweeps ? measure_rates : measure_rate)(fleet, traffic, rate, report);
}

Result<> measure_storing(Fleet& fleet, Report& report) {
  const Workload& workload = fleet.workload();
  const Options& options = fleet.options();
  if (Result<> connected = fleet.connect(workload.clients()); !connected) return connected;
  Traffic traffic(fleet);
  const auto publish = [&](std::string_view phase, Duration duration) {
    report.latencies = {};
    const std::uint64_t before = traffic.published();
    Result<> done = workload.measure == Measure::storing_latency
                        ? traffic.one_by_one(phase, duration, report.latencies)
                        : traffic.flood(phase, duration, options.messages.value_or(1));
    report.count = traffic.published() - before;
    report.acknowledged = traffic.published();
    return done;
  };
  if (options.messages) return measure(fleet, report, [&] { return publish("storing", 0ns); });
  if (Result<> warm = publish("warming up", options.warm_up); !warm) return warm;
  return measure(fleet, report, [&] { return publish("measuring", options.duration); });
}

// A session's backlog flows as soon as it connects, so that is timed too.
Result<> measure_consuming(Fleet& fleet, Report& report) {
  const Checker& checker = fleet.checker();
  const std::size_t wanted = fleet.options().messages.value_or(0);
  const std::string filter = fleet.options().filter.value_or(std::string(kStoredMessages));
  const Phase consuming{
      "consuming",
      [&](Instant) {
        return checker.deliveries() >= wanted && fleet.session(0).subscribes_answered != 0;
      },
      [&] { return fmt::format("{} of {} messages delivered", checker.deliveries(), wanted); }};
  Result<> done = measure(fleet, report, [&] {
    if (Result<> connected = fleet.connect(1); !connected) return connected;
    fleet.send(0, fleet.protocol().subscribe(0, {&filter, 1}));
    return fleet.run(consuming);
  });
  report.count = checker.deliveries();
  return done;
}

}  // namespace switchyard::bench
