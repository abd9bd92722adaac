#include "bench/report/report.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

namespace switchyard::bench {
namespace {

constexpr double kPercentiles[] = {50, 75, 90, 99, 99.9, 99.99};

template <typename Unit>
double in(Duration duration) {
  return std::chrono::duration<double, Unit>(duration).count();
}

std::string_view unit_of(Measure measure) {
  switch (measure) {
    case Measure::subscribing: return "filter";
    case Measure::looking_up: return "lookup";
    case Measure::connecting:
    case Measure::reconnecting:
    case Measure::idle_memory:
    case Measure::client_memory: return "connection";
    default: return "message";
  }
}

Figure latency_figure(const std::string& name, Duration latency) {
  return {"latency_" + name + "_us", "latency " + name + ", us", microseconds_in(latency), 1};
}

void add_latencies(std::vector<Figure>& figures, const Histogram& latencies,
                   std::span<const double> percentiles) {
  for (const double percent : percentiles)
    figures.push_back(latency_figure(fmt::format("p{:g}", percent), latencies.percentile(percent)));
  figures.push_back(latency_figure("max", latencies.max()));
}

void add_to(nlohmann::ordered_json& json, const std::vector<Figure>& figures) {
  for (const Figure& figure : figures) {
    if (figure.decimals == 0) {
      json[figure.key] = std::llround(figure.value);
    } else {
      json[figure.key] = figure.value;
    }
  }
}

std::string steps_as_text(const std::vector<LoadStep>& steps) {
  std::string text = "\n";
  for (const Figure& figure : figures_of(steps.front())) text += "  " + figure.label;
  for (const LoadStep& step : steps) {
    text += '\n';
    for (const Figure& figure : figures_of(step))
      text += fmt::format("  {:>{}.{}f}", figure.value, figure.label.size(), figure.decimals);
    if (!step.is_sustained) text += "  not sustained";
  }
  return text + '\n';
}

}  // namespace

std::vector<Figure> figures_of(const LoadStep& step) {
  std::vector<Figure> figures = {
      {"offered_per_second", "offered a second", static_cast<double>(step.offered_per_second)},
      {"published_per_second", "published a second", step.published_per_second}};
  add_latencies(figures, step.latencies, kStepPercentiles);
  return figures;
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
  if (report.resumed)
    figures.push_back(
        {"tls_resumed", "TLS sessions resumed", static_cast<double>(*report.resumed)});
  if (!report.steps.empty()) {
    std::size_t best = 0;
    for (const LoadStep& step : report.steps)
      best = step.is_sustained ? step.offered_per_second : best;
    figures.push_back(
        {"sustained_per_second", "highest rate sustained", static_cast<double>(best)});
  }
  if (report.broker && report.count != 0) {
    const Duration cpu_time = report.broker->cpu_time;
    const auto resident = static_cast<double>(report.broker->resident_bytes);
    const auto growth = static_cast<double>(report.broker->growth_bytes);
    figures.push_back(
        {"cpu_ns_per_" + unit, "broker CPU, ns a " + unit, in<std::nano>(cpu_time) / count, 1});
    figures.push_back({"cpu_cores", "broker CPU, cores", in<std::ratio<1>>(cpu_time) / seconds, 2});
    figures.push_back({"resident_bytes", "broker memory, bytes", resident});
    if (measure == Measure::subscribing || measure == Measure::idle_memory ||
        measure == Measure::client_memory) {
      figures.push_back({"bytes_per_" + unit, "broker memory, bytes a " + unit, growth / count, 1});
    }
  }
  if (report.latencies.count() != 0) add_latencies(figures, report.latencies, kPercentiles);
  return figures;
}

std::string heading_of(const Report& report) {
  const Workload& workload = report.workload;
  std::string text =
      fmt::format("{} over {}: {} clients", workload.name, report.protocol, workload.clients());
  if (workload.measure != Measure::messages && !workload.stores()) return text;
  text +=
      fmt::format(", {} topics, QoS {}, payloads of {} bytes, at most {} a write, a window of {}",
                  workload.devices(), static_cast<int>(workload.qos), workload.payload_bytes,
                  workload.messages_per_write, workload.window_messages);
  return workload.stores() ? text : text + "; every message checked";
}

std::string as_text(const Report& report) {
  std::string text = heading_of(report) + '\n';
  for (const Figure& figure : figures_of(report)) {
    text += fmt::format("  {:<34}{:>14.{}f}\n", figure.label, figure.value, figure.decimals);
  }
  if (!report.broker && report.protocol != kBareDisk)
    text += "  Pass --pid for the broker's CPU time and memory.\n";
  return report.steps.empty() ? text : text + steps_as_text(report.steps);
}

std::string as_json(const Report& report) {
  const Workload& workload = report.workload;
  nlohmann::ordered_json json = {{"scenario", workload.name},
                                 {"protocol", report.protocol},
                                 {"publishers", workload.publishers},
                                 {"subscribers", workload.subscribers()},
                                 {"topics", workload.devices()},
                                 {"qos", static_cast<int>(workload.qos)},
                                 {"payload_bytes", workload.payload_bytes},
                                 {"messages_per_write", workload.messages_per_write},
                                 {"window_messages", workload.window_messages}};
  add_to(json, figures_of(report));
  for (const LoadStep& step : report.steps) {
    nlohmann::ordered_json entry{{"sustained", step.is_sustained}};
    add_to(entry, figures_of(step));
    json["steps"].push_back(entry);
  }
  return json.dump(2) + '\n';
}

}  // namespace switchyard::bench
