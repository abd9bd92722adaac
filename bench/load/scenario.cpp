#include "bench/load/scenario.h"

#include <fmt/core.h>

#include <functional>

#include "bench/load/bare_disk.h"
#include "bench/load/subscriptions.h"
#include "bench/load/traffic.h"
#include "bench/load/usage.h"

namespace switchyard::bench {
namespace {

using namespace std::chrono_literals;

// Memory is the growth from this share of a population to all of it, so fixed pools do not count.
constexpr double kFirstPopulation = 0.1;
// How long to listen for a repeat of the last messages.
constexpr Duration kAfterword = 20ms;
// How long messages at random topics test the filters that `subscribe` made.
constexpr Duration kFilterTest = 50ms;

// Linux acknowledges a connection's first sixteen segments on arrival. Over loopback that work is
// done on the sender's CPU, which would flatter the broker, so warming up goes past it.
constexpr std::size_t kWarmWrites = 20;

using Step = std::function<Result<>()>;

Result<> in_turn(std::initializer_list<Step> steps) {
  for (const Step& step : steps) {
    if (Result<> done = step(); !done) return done;
  }
  return {};
}

class Scenario {
 public:
  Scenario(Fleet& fleet, const Options& options)
      : fleet_(fleet), options_(options), report_{fleet.workload(), options.protocol} {}

  Result<Report> run() {
    const Measure kind = fleet_.workload().measure;
    Result<> done = kind == Measure::idle_memory     ? run_idle()
                    : kind == Measure::client_memory ? run_crowd()
                    : kind == Measure::subscribing   ? run_subscribes()
                    : kind == Measure::consuming     ? run_consumer()
                    : fleet_.workload().stores()     ? run_stores()
                                                     : run_messages();
    if (done) done = fleet_.rest(kAfterword);
    if (!done) return done.error();
    return report_;
  }

 private:
  Result<> run_messages() {
    if (Result<> ready =
            in_turn({[&] { return fleet_.connect(fleet_.workload().clients()); },
                     [&] { return Subscriptions(fleet_).subscribe(); },
                     // Not every cluster has passed a subscription on when it confirms it.
                     [&] { return fleet_.rest(options_.subscriber_broker ? 250ms : 0ms); }});
        !ready) {
      return ready;
    }
    Traffic traffic(fleet_);
    const auto publish = [&](std::string_view phase, Duration duration) {
      return fleet_.workload().measure == Measure::latency
                 ? traffic.pace(phase, duration, options_.messages_per_second)
                 : traffic.flood(phase, duration);
    };
    const Workload& workload = fleet_.workload();
    const std::size_t warm_writes = options_.warm_up == 0ns ? 0 : kWarmWrites * workload.publishers;
    do {
      if (Result<> warm = publish("warming up", options_.warm_up); !warm) return warm;
    } while (traffic.published() < warm_writes * workload.messages_per_write);
    fleet_.checker().take_latencies();
    const std::uint64_t before = fleet_.checker().deliveries();
    Result<> done = measure([&] { return publish("measuring", options_.duration); }, 0ns);
    report_.latencies = fleet_.checker().take_latencies();
    report_.count = fleet_.checker().deliveries() - before;
    return done;
  }

  Result<> run_stores() {
    const Workload& workload = fleet_.workload();
    if (Result<> connected = fleet_.connect(workload.clients()); !connected) return connected;
    Traffic traffic(fleet_);
    const auto publish = [&](std::string_view phase, Duration duration) {
      report_.latencies = {};
      const std::uint64_t before = traffic.published();
      Result<> done = workload.measure == Measure::storing_latency
                          ? traffic.one_by_one(phase, duration, report_.latencies)
                          : traffic.flood(phase, duration, options_.messages.value_or(1));
      report_.count = traffic.published() - before;
      report_.acknowledged = traffic.published();
      return done;
    };
    if (options_.messages) return measure([&] { return publish("storing", 0ns); }, 0ns);
    return in_turn(
        {[&] { return publish("warming up", options_.warm_up); },
         [&] { return measure([&] { return publish("measuring", options_.duration); }, 0ns); }});
  }

  // A session's backlog flows as soon as it connects, so that is timed too.
  Result<> run_consumer() {
    const Checker& checker = fleet_.checker();
    const std::size_t wanted = *options_.messages;
    const Step subscribe = [&]() -> Result<> {
      fleet_.send(0, fleet_.protocol().subscribe(0, {&options_.filter, 1}));
      return {};
    };
    const Phase consuming{
        "consuming",
        [&](Instant) {
          return checker.deliveries() >= wanted && fleet_.session(0).subscribes_answered != 0;
        },
        [&] { return fmt::format("{} of {} messages delivered", checker.deliveries(), wanted); }};
    Result<> done = measure(
        [&] {
          return in_turn({[&] { return fleet_.connect(1); }, subscribe,
                          [&] { return fleet_.run(consuming); }});
        },
        0ns);
    report_.count = checker.deliveries();
    return done;
  }

  Result<> run_subscribes() {
    Subscriptions subscriptions(fleet_);
    const auto subscribe_rest = [&] {
      const std::size_t before = subscriptions.filters_sent();
      Result<> done = subscriptions.subscribe();
      report_.count = subscriptions.filters_sent() - before;
      return done;
    };
    return in_turn({[&] { return fleet_.connect(fleet_.workload().clients()); },
                    [&] { return subscriptions.subscribe(kFirstPopulation); },
                    [&] { return measure(subscribe_rest, options_.warm_up); },
                    [&] { return Traffic(fleet_).flood("testing the filters", kFilterTest); }});
  }

  Result<> run_idle() {
    const std::size_t all = fleet_.workload().clients();
    const auto first = static_cast<std::size_t>(kFirstPopulation * static_cast<double>(all));
    report_.count = all - first;
    return in_turn(
        {[&] { return fleet_.connect(first); },
         [&] { return measure([&] { return fleet_.connect(all); }, options_.warm_up); }});
  }

  Result<> run_crowd() {
    const Workload& workload = fleet_.workload();
    const auto first =
        static_cast<std::size_t>(kFirstPopulation * static_cast<double>(workload.subscribers()));
    report_.count = workload.clients() - first;
    Subscriptions subscriptions(fleet_);
    const auto serve_all = [&] {
      return in_turn({[&] { return fleet_.connect(workload.clients()); },
                      [&] { return subscriptions.subscribe(); },
                      [&] {
                        return Traffic(fleet_).flood("sending each its message", 0ns,
                                                     workload.devices());
                      }});
    };
    Result<> done = in_turn({[&] { return fleet_.connect(first); },
                             [&] { return subscriptions.subscribe(kFirstPopulation); },
                             [&] { return measure(serve_all, options_.warm_up); }});
    report_.served = fleet_.checker().subscribers_served();
    return done;
  }

  // The broker has `settling` of quiet before each reading of its memory.
  Result<> measure(const Step& work, Duration settling) {
    const Step timed_work = [&] {
      const Instant start = fleet_.now();
      Result<> done = work();
      report_.elapsed = fleet_.now() - start;
      return done;
    };
    if (options_.broker_pids.empty()) return timed_work();

    const Step settle = [&] { return fleet_.rest(settling); };
    Usage before;
    Usage after;
    Usage settled;
    Result<> done = in_turn(
        {settle, reading_of(before), timed_work, reading_of(after), settle, reading_of(settled)});
    report_.broker = {after.cpu_time - before.cpu_time, settled.resident_bytes,
                      settled.resident_bytes - before.resident_bytes};
    return done;
  }

  Step reading_of(Usage& reading) const {
    return [this, &reading]() -> Result<> {
      Result<Usage> usage = usage_of(options_.broker_pids);
      if (!usage) return usage.error();
      reading = *usage;
      return {};
    };
  }

  Fleet& fleet_;
  const Options& options_;
  Report report_;
};

ProtocolResult protocol_for(const Workload& workload, const Options& options) {
  if (options.protocol == "nats") return make_nats_protocol(workload, options);
  if (options.protocol == "relay") return make_relay_protocol(workload);
  return make_mqtt_protocol(workload, options);
}

}  // namespace

Result<Report> run_scenario(const Options& options) {
  Result<Workload> workload = workload_for(options);
  if (!workload) return workload.error();
  if (options.bare_disk) return run_on_bare_disk(*workload, options);
  ProtocolResult protocol = protocol_for(*workload, options);
  if (!protocol) return protocol.error();
  if (Result<Usage> usage = usage_of(options.broker_pids); !usage) return usage.error();
  Result<std::unique_ptr<Network>> network =
      options.dpdk_address.empty()
          ? open_kernel_network(options, workload->subscribers(), workload->clients())
          : open_bypass_network(options, workload->clients());
  if (network && options.tls) network = add_tls(std::move(*network), options.protocol == "nats");
  if (!network) return network.error();
  Fleet fleet(*workload, options, **protocol, **network);
  return Scenario(fleet, options).run();
}

}  // namespace switchyard::bench
