#include "bench/load/report.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

namespace switchyard::bench {
namespace {

constexpr double kPercentiles[] = {50, 75, 90, 99, 99.9, 99.99};

struct Figure {
  std::string key;
  std::string label;
  double value = 0;
  int decimals = 0;
};

template <typename Unit>
double in(Duration duration) {
  return std::chrono::duration<double, Unit>(duration).count();
}

std::string_view unit_of(Measure measure) {
  switch (measure) {
    case Measure::subscribing: return "filter";
    case Measure::idle_memory:
    case Measure::client_memory: return "connection";
    default: return "message";
  }
}

std::vector<Figure> figures_of(const Report& report) {
  const Measure measure = report.workload.measure;
  const std::string unit(unit_of(measure));
  const auto count = static_cast<double>(report.count);
  const double seconds = in<std::ratio<1>>(report.elapsed);
  std::vector<Figure> figures = {{"seconds", "seconds", seconds, 3},
                                 {unit + "s", unit + "s", count},
                                 {unit + "s_per_second", unit + "s a second", count / seconds}};
  if (report.served)
    figures.push_back({"subscribers_served", "subscribers that got their message",
                       static_cast<double>(*report.served)});
  if (report.acknowledged)
    figures.push_back({"acknowledged", "acknowledged, with the warm-up",
                       static_cast<double>(*report.acknowledged)});
  if (report.broker && report.count != 0) {
    const Duration cpu_time = report.broker->cpu_time;
    const auto resident = static_cast<double>(report.broker->resident_bytes);
    const auto growth = static_cast<double>(report.broker->growth_bytes);
    figures.push_back(
        {"cpu_ns_per_" + unit, "broker CPU, ns a " + unit, in<std::nano>(cpu_time) / count, 1});
    figures.push_back({"cpu_cores", "broker CPU, cores", in<std::ratio<1>>(cpu_time) / seconds, 2});
    figures.push_back({"resident_bytes", "broker memory, bytes", resident});
    if (unit != "message") {
      figures.push_back({"bytes_per_" + unit, "broker memory, bytes a " + unit, growth / count, 1});
    }
  }
  if (report.latencies.count() == 0) return figures;
  const auto add_latency = [&](const std::string& name, Duration latency) {
    figures.push_back(
        {"latency_" + name + "_us", "latency " + name + ", us", in<std::micro>(latency), 1});
  };
  for (const double percent : kPercentiles) {
    add_latency(fmt::format("p{:g}", percent), report.latencies.percentile(percent));
  }
  add_latency("max", report.latencies.max());
  return figures;
}

}  // namespace

std::string as_text(const Report& report) {
  const Workload& workload = report.workload;
  std::string text =
      fmt::format("{} over {}: {} clients", workload.name, report.protocol, workload.clients());
  if (workload.stores()) {
    text +=
        fmt::format(", payloads of {} bytes, {} a write, a window of {}", workload.payload_bytes,
                    workload.messages_per_write, workload.window_messages);
  } else if (report.latencies.count() != 0 || workload.expands) {
    text +=
        fmt::format(", payloads of {} bytes, {} a write, a window of {}; every message checked",
                    workload.payload_bytes, workload.messages_per_write, workload.window_messages);
  }
  text += '\n';
  for (const Figure& figure : figures_of(report)) {
    text += fmt::format("  {:<34}{:>14.{}f}\n", figure.label, figure.value, figure.decimals);
  }
  if (!report.broker && report.protocol != kBareDisk)
    text += "  Pass --pid for the broker's CPU time and memory.\n";
  return text;
}

std::string as_json(const Report& report) {
  const Workload& workload = report.workload;
  nlohmann::ordered_json json = {{"scenario", workload.name},
                                 {"protocol", report.protocol},
                                 {"publishers", workload.publishers},
                                 {"subscribers", workload.subscribers()},
                                 {"topics", workload.devices()},
                                 {"payload_bytes", workload.payload_bytes},
                                 {"messages_per_write", workload.messages_per_write},
                                 {"window_messages", workload.window_messages}};
  for (const Figure& figure : figures_of(report)) {
    if (figure.decimals == 0) {
      json[figure.key] = std::llround(figure.value);
    } else {
      json[figure.key] = figure.value;
    }
  }
  return json.dump(2) + '\n';
}

}  // namespace switchyard::bench
