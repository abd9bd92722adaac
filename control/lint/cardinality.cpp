// The rule cardinality-order. A list of topics shows how many values a property has. A template
// says so if its source knows, and else only the names of its variables hint at it.
#include <fmt/core.h>

#include <set>

#include "control/lint/parsed_topic.h"

namespace switchyard::lint {
namespace {

constexpr std::string_view kNamesOfFew =
    "area category channel class continent country currency kind language level locale mode "
    "priority region severity site state status tenant tier type zone";
constexpr std::string_view kNamesOfMany = "id uuid guid serial vin imei mac sku";
// What a name stands for when it is compared with another name or with a count.
constexpr std::size_t kFewValues = 200;
constexpr std::size_t kManyValues = 1'000'000;

struct Property {
  std::size_t level;
  std::size_t values;
  bool is_counted = true;
};

std::optional<Property> property_of_variable(const ParsedTopic& topic, std::size_t level) {
  const std::string_view name = variable_in(topic.levels[level]);
  const auto& known = topic.report.subject->values;
  if (const auto found = known.find(name); found != known.end())
    return Property{level, found->second};
  Texts words = words_of(name);
  if (words.size() > 1 && is_among(words.back(), "code name number")) words.pop_back();
  if (words.empty()) return std::nullopt;
  const bool is_id = is_among(words.back(), kNamesOfMany);
  if (is_among(words[words.size() - (is_id && words.size() > 1 ? 2 : 1)], kNamesOfFew))
    return Property{level, kFewValues, false};
  return is_id ? std::optional(Property{level, kManyValues, false}) : std::nullopt;
}

// Counts that are close may only differ by chance, and a name that suggests few says too little to
// put it behind a count.
bool is_misplaced(const Property& earlier, const Property& later) {
  if (!earlier.is_counted && earlier.values == kFewValues) return false;
  return earlier.values >= 3 && earlier.values >= 2 * later.values;
}

void check_order(const ParsedTopic& topic, const std::vector<Property>& properties) {
  const Property* largest = nullptr;
  const auto misplaced = std::ranges::find_if(properties, [&](const Property& property) {
    if (largest != nullptr && is_misplaced(*largest, property)) return true;
    if (largest == nullptr || property.values > largest->values) largest = &property;
    return false;
  });
  if (largest == nullptr || misplaced == properties.end()) return;
  std::vector<Property> sorted = properties;
  std::ranges::stable_sort(sorted, {}, &Property::values);
  Texts levels = topic.levels;
  for (std::size_t index = 0; index < sorted.size(); ++index)
    levels[properties[index].level] = topic.levels[sorted[index].level];
  const std::string message =
      largest->is_counted && misplaced->is_counted
          ? fmt::format("{} has {} values, but comes before {} which has {}",
                        topic.mention(largest->level), largest->values,
                        topic.mention(misplaced->level), misplaced->values)
          : fmt::format("{} comes before {} which seems to have fewer values",
                        topic.mention(largest->level), topic.mention(misplaced->level));
  topic.report.correct(Rule::cardinality_order, message, join(levels, '/'));
}

// The topics have one root and one depth. The first is told for all.
void check_siblings(const std::vector<const ParsedTopic*>& topics) {
  const ParsedTopic& first = *topics.front();
  std::vector<Property> properties;
  for (std::size_t level = first.first_property(); level < first.levels.size(); ++level) {
    std::set<std::string_view> values;
    for (const ParsedTopic* const topic : topics) values.insert(topic->levels[level]);
    properties.push_back({level, values.size()});
  }
  check_order(first, properties);
}

}  // namespace

void check_cardinalities(std::span<const ParsedTopic> topics) {
  std::map<std::pair<std::string, std::size_t>, std::vector<const ParsedTopic*>> families;
  for (const ParsedTopic& topic : topics) {
    if (!topic.is_template) {
      const std::string root = join(std::span(topic.levels).first(topic.first_property()), '/');
      if (topic.version) families[{root, topic.levels.size()}].push_back(&topic);
      continue;
    }
    std::vector<Property> properties;
    for (std::size_t level = topic.root_end; level < topic.levels.size(); ++level) {
      if (!topic.is_variable(level) || level == topic.version) continue;
      if (const auto property = property_of_variable(topic, level)) properties.push_back(*property);
    }
    check_order(topic, properties);
  }
  for (const auto& [key, family] : families) check_siblings(family);
}

}  // namespace switchyard::lint
