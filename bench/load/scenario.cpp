#include "bench/load/scenario.h"

#include "bench/load/bare_disk.h"
#include "bench/load/measures.h"
#include "bench/load/usage.h"
#include "bench/workload/shaping.h"

namespace switchyard::bench {
namespace {

// How long to listen for a repeat of the last messages.
constexpr Duration kAfterword = std::chrono::milliseconds(20);

Result<> take_measure(Fleet& fleet, Report& report) {
  switch (fleet.workload().measure) {
    case Measure::messages: return measure_messages(fleet, report);
    case Measure::subscribing: return measure_subscribing(fleet, report);
    case Measure::idle_memory: return measure_idle_memory(fleet, report);
    case Measure::client_memory: return measure_client_memory(fleet, report);
    case Measure::storing:
    case Measure::storing_latency: return measure_storing(fleet, report);
    case Measure::consuming: return measure_consuming(fleet, report);
    case Measure::looking_up: return measure_lookups(fleet, report);
    case Measure::connecting: return measure_connecting(fleet, report);
    case Measure::reconnecting: break;
  }
  return measure_reconnecting(fleet, report);
}

// A session that an earlier run left would bring its messages with it, and what this run leaves
// would fill the user's broker. The session of `consume` is its input.
Result<> run_and_clear(Fleet& fleet, Report& report) {
  const Workload& workload = fleet.workload();
  const bool clears =
      !fleet.options().keeps_state && workload.measure != Measure::consuming &&
      (workload.retains || workload.persistent_publishers || workload.persistent_subscribers);
  const Step run = [&] {
    return in_turn(
        {[&] { return take_measure(fleet, report); }, [&] { return fleet.rest(kAfterword); }});
  };
  if (!clears) return run();
  return in_turn({[&] { return fleet.clear_broker(false); }, run,
                  [&] { return fleet.disconnect(); },
                  [&] { return fleet.clear_broker(workload.retains); }});
}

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
  NetworkResult network = options.dpdk_address.empty() ? open_kernel_network(*workload, options)
                                                       : open_bypass_network(*workload, options);
  if (network) network = add_layers(std::move(*network), *workload, options);
  if (!network) return network.error();
  Fleet fleet(*workload, options, **protocol, **network);
  Report report{*workload, options.protocol};
  if (Result<> done = run_and_clear(fleet, report); !done) return done.error();
  return report;
}

}  // namespace switchyard::bench
