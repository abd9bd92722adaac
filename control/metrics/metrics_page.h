// Writes Prometheus's text format. One thread for each page.
#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

#include "dataplane/api/broker.h"

namespace switchyard {

template <typename Which>
struct Metric {
  Which stat;
  std::string_view name;  // One that ends in "_total" is a counter, and any other a gauge.
  std::string_view help;
};

class MetricsPage {
 public:
  // A metric that gets no value is left out.
  void begin(std::string_view name, std::string_view help) {
    name_ = name;
    heading_ = heading_of(name, help, name.ends_with("_total") ? "counter" : "gauge");
  }
  template <typename Number>
  void add(std::string_view labels, Number value) {
    text_ += std::exchange(heading_, {});
    text_ += labels.empty() ? fmt::format("switchyard_{} {}\n", name_, value)
                            : fmt::format("switchyard_{}{{{}}} {}\n", name_, labels, value);
  }
  // A metric with one value and no labels.
  void add_single(std::string_view name, std::string_view help, std::uint64_t value) {
    begin(name, help);
    add("", value);
  }

  void add_histogram(std::string_view name, std::string_view help, const Histogram::Sum& sum) {
    using Seconds = std::chrono::duration<double>;
    text_ += heading_of(name, help, "histogram");
    std::uint64_t count = 0;
    for (std::size_t bucket = 0; bucket < sum.counts.size(); ++bucket) {
      const std::string bound = bucket < Histogram::kBounds
                                    ? fmt::format("{}", Seconds(Histogram::bound(bucket)).count())
                                    : "+Inf";
      count += sum.counts[bucket];
      text_ += fmt::format("switchyard_{}_bucket{{le=\"{}\"}} {}\n", name, bound, count);
    }
    text_ += fmt::format("switchyard_{0}_sum {1}\nswitchyard_{0}_count {2}\n", name,
                         Seconds(sum.time).count(), count);
  }
  std::string take() { return std::move(text_); }

 private:
  static std::string heading_of(std::string_view name, std::string_view help,
                                std::string_view type) {
    return fmt::format("# HELP switchyard_{0} {1}\n# TYPE switchyard_{0} {2}\n", name, help, type);
  }

  std::string text_;
  std::string heading_;
  std::string_view name_;
};

inline std::string reason_label(std::string_view reason) {
  return fmt::format("reason=\"{}\"", reason);
}

}  // namespace switchyard
