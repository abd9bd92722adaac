// The shape of each scenario: who publishes to which topics, and who must receive them.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "bench/load/options.h"
#include "dataplane/base/result.h"

namespace switchyard::bench {

// The broker must have these, or a client that does the same.
inline constexpr std::string_view kPathOnlyView = "map ?depot/ to fleet/<path(1)>";
inline constexpr std::string_view kExpandingView =
    "map ?depot/ to fleet/<path(1)>/<expand(/readings,/id)>";

enum class Measure {
  throughput,
  latency,
  subscribing,
  idle_memory,
  client_memory,
  storing,          // Nobody subscribes, and a message counts when it is acknowledged.
  storing_latency,  // The same, one message at a time.
  consuming,        // Of what `storing` left. Its publishers do not connect.
};

enum class Routing {
  exact,       // Each topic has an audience that subscribes to it by name.
  by_region,   // Each audience subscribes to one region, and each publisher is in one.
  everything,  // One audience subscribes to the whole fleet.
  by_device,   // Each device has a wildcard filter of its own, and topics are drawn at random.
};

// Each device has one topic, and one audience: the subscribers that must all get its messages.
// Clients are numbered from 0, the subscribers first.
struct Workload {
  std::string_view name;
  std::string_view summary;
  Measure measure = Measure::throughput;
  Routing routing = Routing::exact;
  mqtt::Qos qos = mqtt::Qos::at_most_once;
  std::size_t publishers = 1;
  std::size_t devices_per_publisher = 1;
  std::size_t audiences = 1;
  std::size_t audience_size = 1;
  std::size_t messages_per_write = 1;
  std::size_t window_messages = 1;  // For each publisher: sent, and not yet received by all.
  std::size_t payload_bytes = 64;
  std::string_view view;  // That leads from what is published to what is received, if any.
  // A message is a JSON document, whose readings must reach its publisher's own subscriber.
  bool expands = false;

  bool stores() const { return measure == Measure::storing || measure == Measure::storing_latency; }
  bool is_durable() const { return stores() || measure == Measure::consuming; }
  std::size_t subscribers() const { return audiences * audience_size; }
  std::size_t clients() const {
    return subscribers() + (measure == Measure::consuming ? 0 : publishers);
  }
  std::size_t devices() const { return publishers * devices_per_publisher; }
  std::size_t audience_of(std::size_t device) const;
  std::size_t region_of(std::size_t device) const;
  // Such as "subscriber 3".
  std::string describe(std::size_t client) const;
};

// At full size.
std::span<const Workload> workloads();

// The scenario that `options` names, with their changes to its shape.
Result<Workload> workload_for(const Options& options);

}  // namespace switchyard::bench
