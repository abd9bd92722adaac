#include "control/mesh/metrics.h"

#include <fmt/core.h>

#include "control/mesh/mesh.h"

namespace switchyard::mesh {
namespace {

struct LinkMetric {
  std::string_view name;
  std::string_view help;
  std::uint64_t (*read)(const LinkReport&);
};

constexpr LinkMetric kLinkMetrics[] = {
    {"link_up", "Whether the link is connected.",
     [](const LinkReport& link) -> std::uint64_t { return link.is_up ? 1 : 0; }},
    {"link_connects_total", "Times that it came up.",
     [](const LinkReport& link) { return link.counts.connects; }},
    {"link_wanted", "Filters that draw messages over it.",
     [](const LinkReport& link) { return link.wanted; }},
    {"link_sent_total", "Messages sent, and at QoS 1 and 2 acknowledged.",
     [](const LinkReport& link) { return link.counts.sent; }},
    {"link_received_total", "Messages received.",
     [](const LinkReport& link) { return link.counts.received; }},
    {"link_duplicates_total", "Those that had been here before.",
     [](const LinkReport& link) { return link.counts.duplicates; }},
    {"link_spooled", "Messages in its spool.", [](const LinkReport& link) { return link.spooled; }},
    {"link_spooled_bytes", "Their size.",
     [](const LinkReport& link) { return link.spooled_bytes; }},
};

std::string heading_of(std::string_view name, std::string_view help) {
  return fmt::format("# HELP switchyard_{0} {1}\n# TYPE switchyard_{0} {2}\n", name, help,
                     name.ends_with("_total") ? "counter" : "gauge");
}

}  // namespace

std::string render_link_metrics(Mesh& mesh) {
  std::string text = heading_of("links", "Links that are defined here.");
  text += fmt::format("switchyard_links {}\n", mesh.registry().book()->links.size());
  const std::shared_ptr<const Mesh::Reports> reports = mesh.reports();
  if (reports->empty()) return text;
  for (const LinkMetric& metric : kLinkMetrics) {
    text += heading_of(metric.name, metric.help);
    for (const auto& [name, report] : *reports)
      text +=
          fmt::format("switchyard_{}{{link=\"{}\"}} {}\n", metric.name, name, metric.read(report));
  }
  text += heading_of("link_dropped_total", "Messages dropped.");
  for (const auto& [name, report] : *reports) {
    for (std::size_t cause = 0; cause < kDropNames.size(); ++cause) {
      text += fmt::format("switchyard_link_dropped_total{{link=\"{}\",reason=\"{}\"}} {}\n", name,
                          kDropNames[cause], report.counts.dropped[cause]);
    }
  }
  return text;
}

}  // namespace switchyard::mesh
