// The measures that count connections, filters and requests.
#include <fmt/core.h>

#include "bench/load/measures.h"
#include "bench/load/subscriptions.h"
#include "bench/load/traffic.h"

namespace switchyard::bench {
namespace {

using namespace std::chrono_literals;

// Memory is the growth from this share of a population to all of it, so fixed pools do not count.
constexpr double kFirstPopulation = 0.1;
// How long messages at random topics test the filters that `subscribe` made.
constexpr Duration kFilterTest = 50ms;

std::size_t first_of(std::size_t population) {
  return static_cast<std::size_t>(kFirstPopulation * static_cast<double>(population));
}

// Warms up with `cycle`, and then counts and times it.
Result<> measure_cycles(Fleet& fleet, Report& report, const Step& cycle) {
  const auto repeat_for = [&](Duration duration) -> Result<> {
    report.latencies = {};
    const Instant end = fleet.now() + duration;
    do {
      const Instant start = fleet.now();
      if (Result<> done = cycle(); !done) return done;
      report.latencies.record(fleet.now() - start);
    } while (fleet.now() < end);
    report.count = report.latencies.count();
    return {};
  };
  if (Result<> warm = repeat_for(fleet.options().warm_up); !warm) return warm;
  return measure(fleet, report, [&] { return repeat_for(fleet.options().duration); });
}

// A broker has taken a client's messages when it answers its DISCONNECT by closing.
Result<> store_retained(Fleet& fleet) {
  const Workload& workload = fleet.workload();
  if (Result<> connected = fleet.connect(workload.clients()); !connected) return connected;
  std::string messages;
  for (std::size_t device = 0; device < workload.devices(); ++device) {
    MessageTemplate message = fleet.protocol().message(fleet.topics().source_of(device));
    write_payload(&message.bytes[message.payload_at], workload.payload_bytes,
                  {.sequence = static_cast<std::uint32_t>(device)});
    messages += message.bytes;
    if ((device + 1) % workload.devices_per_publisher == 0)
      fleet.send(workload.subscribers() + device / workload.devices_per_publisher,
                 std::exchange(messages, {}));
  }
  return fleet.disconnect();
}

}  // namespace

Result<> measure_subscribing(Fleet& fleet, Report& report) {
  Subscriptions subscriptions(fleet);
  const auto subscribe_rest = [&] {
    const std::size_t before = subscriptions.filters_sent();
    Result<> done = subscriptions.subscribe();
    report.count = subscriptions.filters_sent() - before;
    return done;
  };
  return in_turn({[&] { return fleet.connect(fleet.workload().clients()); },
                  [&] { return subscriptions.subscribe(kFirstPopulation); },
                  [&] { return measure(fleet, report, subscribe_rest, fleet.options().warm_up); },
                  [&] { return Traffic(fleet).flood("testing the filters", kFilterTest); }});
}

Result<> measure_idle_memory(Fleet& fleet, Report& report) {
  const std::size_t all = fleet.workload().clients();
  report.count = all - first_of(all);
  if (Result<> connected = fleet.connect(first_of(all)); !connected) return connected;
  return measure(
      fleet, report, [&] { return fleet.connect(all); }, fleet.options().warm_up);
}

Result<> measure_client_memory(Fleet& fleet, Report& report) {
  const Workload& workload = fleet.workload();
  const std::size_t first = first_of(workload.subscribers());
  report.count = workload.clients() - first;
  Subscriptions subscriptions(fleet);
  const auto serve_all = [&] {
    return in_turn({[&] { return fleet.connect(workload.clients()); },
                    [&] { return subscriptions.subscribe(); },
                    [&] {
                      return Traffic(fleet).flood("sending each its message", 0ns,
                                                  workload.devices());
                    }});
  };
  Result<> done =
      in_turn({[&] { return fleet.connect(first); },
               [&] { return subscriptions.subscribe(kFirstPopulation); },
               [&] { return measure(fleet, report, serve_all, fleet.options().warm_up); }});
  report.served = fleet.checker().subscribers_served();
  return done;
}

Result<> measure_lookups(Fleet& fleet, Report& report) {
  const std::vector<std::string> filters = fleet.filters_of(0);
  std::uint64_t requests = 0;
  std::uint64_t lookups = 0;
  const auto ask = [&](const std::string& request) {
    fleet.send(0, request);
    ++requests;
    return fleet.run({"looking up",
                      [&](Instant) {
                        return fleet.session(0).subscribes_answered == requests &&
                               fleet.checker().deliveries() >= lookups;
                      },
                      [&] { return "no answer or no retained message for " + filters[0]; }});
  };
  const Step look_up = [&]() -> Result<> {
    ++lookups;
    Result<> done =
        in_turn({[&] { return ask(fleet.protocol().subscribe(requests, filters)); },
                 [&] { return ask(fleet.protocol().unsubscribe(requests, filters[0])); }});
    if (!done || fleet.checker().deliveries() == lookups) return done;
    return Error{"repeated message: one subscription got its retained message twice"};
  };
  return in_turn({[&] { return store_retained(fleet); }, [&] { return fleet.connect(1); },
                  [&] { return measure_cycles(fleet, report, look_up); }});
}

Result<> measure_connecting(Fleet& fleet, Report& report) {
  return measure_cycles(fleet, report, [&] {
    return in_turn({[&] { return fleet.connect(1); },
                    [&] { return Subscriptions(fleet).subscribe(); },
                    [&] { return fleet.disconnect(); }});
  });
}

Result<> measure_reconnecting(Fleet& fleet, Report& report) {
  const Workload& workload = fleet.workload();
  const Step connect_all = [&] { return fleet.connect(workload.clients()); };
  if (Result<> gone = in_turn({connect_all, [&] { return fleet.disconnect(); }}); !gone)
    return gone;
  const std::size_t resumed_before = fleet.network().resumptions();
  if (Result<> back = measure(fleet, report, connect_all, fleet.options().warm_up); !back)
    return back;
  report.count = workload.clients();
  report.resumed = fleet.network().resumptions() - resumed_before;
  for (std::size_t client = 0; client < workload.clients(); ++client) {
    if (!fleet.session(client).was_present)
      return Error{fmt::format("{}: the broker has lost its session", workload.describe(client))};
  }
  return {};
}

}  // namespace switchyard::bench
