// What a run measured, and its forms as text and as JSON. Any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bench/report/histogram.h"
#include "bench/workload/workload.h"

namespace switchyard::bench {

inline constexpr const char* kBareDisk = "the bare disk";  // In place of a protocol.

struct BrokerCost {
  Duration cpu_time{};
  std::int64_t resident_bytes = 0;  // At the end.
  std::int64_t growth_bytes = 0;
};

// One rate of a sweep.
struct LoadStep {
  std::size_t offered_per_second = 0;
  double published_per_second = 0;
  Histogram latencies;
  bool is_sustained = false;
};

// All but `acknowledged` is about the measured phase alone.
struct Report {
  Workload workload;
  std::string protocol;
  Duration elapsed{};
  std::uint64_t count =
      0;  // Deliveries, filters, lookups or connections, by the workload's measure.
  Histogram latencies;
  std::optional<BrokerCost> broker;
  std::optional<std::size_t> served;  // Subscribers that got a message, where that is the point.
  std::optional<std::uint64_t> acknowledged;  // With the warm-up's: what must now be stored.
  std::optional<std::size_t> resumed;         // Handshakes of TLS.
  std::vector<LoadStep> steps;  // In the order of their rates. The rest is of the best that held.
};

struct Figure {
  std::string key;
  std::string label;
  double value = 0;
  int decimals = 0;
};

inline constexpr double kStepPercentiles[] = {50, 99, 99.9, 99.99};

inline double microseconds_in(Duration duration) {
  return std::chrono::duration<double, std::micro>(duration).count();
}

// One line on the workload.
std::string heading_of(const Report& report);
std::vector<Figure> figures_of(const Report& report);
std::vector<Figure> figures_of(const LoadStep& step);

std::string as_text(const Report& report);
std::string as_json(const Report& report);

}  // namespace switchyard::bench
