// Folds sampled topics into templates, from the samples alone. Any thread.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dataplane/catalog/reports.h"

namespace switchyard::discovery {

inline constexpr std::size_t kMostExamples = 5;

struct Variable {
  std::string name;
  std::size_t values_seen = 0;
  std::size_t values = 0;             // An estimate, with those that were not sampled.
  std::vector<std::string> examples;  // The most often seen first.
};

struct Discovered {
  std::string text;
  // The text with + for each variable. Unlike their names, it does not change from fold to fold.
  std::string filter;
  std::vector<Variable> variables;
  std::size_t topics = 0;  // That were sampled.
  double rate = 0;
  std::vector<std::string> examples;  // The busiest first.
  bool is_reference = false;          // Views published most of it.
  WallTime last_seen;
};

// Each sample counts in exactly one. They are sorted by filter.
std::vector<Discovered> fold(std::span<const catalog::SampledTopic> samples);

}  // namespace switchyard::discovery
