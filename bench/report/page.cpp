#include "bench/report/page.h"

#include <fmt/core.h>

#include <boost/property_tree/detail/xml_parser_utils.hpp>
#include <cmath>

#include "bench/report/plot.h"

namespace switchyard::bench {
namespace {

constexpr int kPointsADecade = 4;
constexpr int kMostNines = 6;
constexpr const char* kLatency = "latency, µs";

constexpr const char* kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem; }
pre { white-space: pre-wrap; overflow-wrap: anywhere; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .6rem; border-bottom: 1px solid #8884; text-align: right; }
th[scope=row] { text-align: left; font-weight: normal; }
svg text { font-size: 13px; fill: currentColor; }
.grid { stroke: #8884; }
polyline { fill: none; stroke-width: 2; }
</style>
)";

std::string escaped(std::string_view text) {
  return boost::property_tree::xml_parser::encode_char_entities(std::string(text));
}

std::string cell_of(const Figure& figure) {
  return fmt::format("<td>{:.{}f}</td>", figure.value, figure.decimals);
}

// Across runs 1 / (1 - share), which gives each further nine the same width.
Plot percentile_plot(const Histogram& latencies) {
  Plot::Line line;
  for (int step = 0; step <= kMostNines * kPointsADecade; ++step) {
    const double one_in = std::pow(10, static_cast<double>(step) / kPointsADecade);
    if (one_in > static_cast<double>(latencies.count())) break;
    line.points.push_back({one_in, microseconds_in(latencies.percentile(100 - 100 / one_in))});
  }
  return {"percentile",
          kLatency,
          [](double one_in) { return fmt::format("{:g}%", 100 - 100 / one_in); },
          {line}};
}

// A run that is no sweep has one load.
Plot load_plot(const Report& report) {
  const double rate =
      static_cast<double>(report.count) / std::chrono::duration<double>(report.elapsed).count();
  Plot plot{report.steps.empty() ? "completed a second" : "messages offered a second", kLatency,
            short_number};
  for (const double percent : kStepPercentiles) {
    Plot::Line& line = plot.lines.emplace_back(Plot::Line{fmt::format("p{:g}", percent)});
    for (const LoadStep& step : report.steps) {
      line.points.push_back({static_cast<double>(step.offered_per_second),
                             microseconds_in(step.latencies.percentile(percent))});
    }
    if (report.steps.empty())
      line.points.push_back({rate, microseconds_in(report.latencies.percentile(percent))});
  }
  return plot;
}

std::string steps_table(const std::vector<LoadStep>& steps) {
  std::string table = "<table>\n<tr>";
  for (const Figure& figure : figures_of(steps.front())) table += "<th>" + figure.label + "</th>";
  table += "<th>sustained</th></tr>\n";
  for (const LoadStep& step : steps) {
    table += "<tr>";
    for (const Figure& figure : figures_of(step)) table += cell_of(figure);
    table += fmt::format("<td>{}</td></tr>\n", step.is_sustained ? "yes" : "no");
  }
  return table + "</table>\n";
}

}  // namespace

std::string as_page(const Report& report, std::string_view command) {
  std::string page = fmt::format(
      "{0}<title>Benchmark: {1}</title>\n<h1>Benchmark: {1}</h1>\n<p>{2}</p>\n<pre>{3}</pre>\n"
      "<table>\n",
      kHead, report.workload.name, escaped(heading_of(report)), escaped(command));
  for (const Figure& figure : figures_of(report))
    page += fmt::format("<tr><th scope=\"row\">{}</th>{}</tr>\n", figure.label, cell_of(figure));
  page += "</table>\n";
  if (report.latencies.count() == 0) return page + "<p>This workload measures no latency.</p>\n";
  page += "<h2>Latency by percentile</h2>\n" + as_svg(percentile_plot(report.latencies));
  page += "<h2>Latency against load</h2>\n" + as_svg(load_plot(report));
  return page + (report.steps.empty() ? "<p>Run with <code>--sweep</code> for more loads.</p>\n"
                                      : steps_table(report.steps));
}

}  // namespace switchyard::bench
