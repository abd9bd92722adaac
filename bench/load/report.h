// What a run measured, and its forms as text and as JSON. Any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "bench/load/histogram.h"
#include "bench/load/workload.h"

namespace switchyard::bench {

inline constexpr const char* kBareDisk = "the bare disk";  // In place of a protocol.

struct BrokerCost {
  Duration cpu_time{};
  std::int64_t resident_bytes = 0;  // At the end.
  std::int64_t growth_bytes = 0;
};

// All but `acknowledged` is about the measured phase alone.
struct Report {
  Workload workload;
  std::string protocol;
  Duration elapsed{};
  std::uint64_t count = 0;  // Deliveries, filters or connections, by the workload's measure.
  Histogram latencies;
  std::optional<BrokerCost> broker;
  std::optional<std::size_t> served;  // Subscribers that got a message, where that is the point.
  std::optional<std::uint64_t> acknowledged;  // With the warm-up's: what must now be stored.
};

std::string as_text(const Report& report);
std::string as_json(const Report& report);

}  // namespace switchyard::bench
