#include "control/discovery/summary.h"

#include <algorithm>

#include "control/discovery/naming.h"

namespace switchyard::discovery {
namespace {

struct Tally {
  ValueId id;
  std::uint64_t sightings;
};

std::vector<Tally> tally(const Grid& grid, std::span<const Row> rows, std::size_t level) {
  std::vector<std::uint64_t> keys;
  keys.reserve(rows.size());
  for (const Row row : rows)
    keys.push_back(std::uint64_t{grid.id(row, level)} << 32 | grid.sample(row).sightings);
  std::sort(keys.begin(), keys.end());
  std::vector<Tally> tallies;
  for (const std::uint64_t key : keys) {
    const auto id = static_cast<ValueId>(key >> 32);
    if (tallies.empty() || tallies.back().id != id) tallies.push_back({id, 0});
    tallies.back().sightings += static_cast<std::uint32_t>(key);
  }
  return tallies;
}

// Chao's estimator, in its bias-corrected form: many values seen once and few seen twice mean that
// many more were not seen at all.
std::size_t estimate_values(const std::vector<Tally>& tallies) {
  const auto seen = [&](std::uint64_t times) {
    return static_cast<std::size_t>(std::ranges::count(tallies, times, &Tally::sightings));
  };
  const std::size_t once = seen(1);
  return tallies.size() + (once == 0 ? 0 : once * (once - 1) / (2 * (seen(2) + 1)));
}

// The first few by `is_before`, in order.
template <typename Item, typename IsBefore>
std::span<Item> leading(std::span<Item> items, IsBefore is_before) {
  const std::span<Item> first = items.first(std::min(items.size(), kMostExamples));
  std::partial_sort(items.begin(), first.end(), items.end(), is_before);
  return first;
}

Variable describe_variable(const Grid& grid, const Family& family, std::size_t level) {
  std::vector<Tally> tallies = tally(grid, family.rows, level);
  std::vector<ValueId> values(tallies.size());
  std::ranges::transform(tallies, values.begin(), &Tally::id);
  Variable variable{name_variable(grid, family, level, values), tallies.size(),
                    estimate_values(tallies)};
  const auto is_commoner = [](const Tally& one, const Tally& other) {
    return one.sightings != other.sightings ? one.sightings > other.sightings : one.id < other.id;
  };
  for (const Tally& common : leading(std::span(tallies), is_commoner))
    variable.examples.emplace_back(grid.value(common.id).text);
  return variable;
}

}  // namespace

Discovered summarize(const Grid& grid, const Family& family) {
  Discovered found{.topics = family.rows.size()};
  for (std::size_t level = 0; level < family.varies.size(); ++level) {
    const char* const slash = level == 0 ? "" : "/";
    const Bytes literal = grid.value(family.rows[0], level).text;
    found.filter.append(slash).append(family.varies[level] ? "+" : literal);
    if (!family.varies[level]) {
      found.text.append(slash).append(literal);
      continue;
    }
    Variable variable = describe_variable(grid, family, level);
    while (std::ranges::count(found.variables, variable.name, &Variable::name) != 0)
      variable.name += std::to_string(level + 1);
    found.text.append(slash).append("{").append(variable.name).append("}");
    found.variables.push_back(std::move(variable));
  }
  std::size_t references = 0;
  for (const Row row : family.rows) {
    const catalog::SampledTopic& sample = grid.sample(row);
    found.rate += sample.rate;
    found.last_seen = std::max(found.last_seen, sample.last_seen);
    references += sample.is_reference ? 1 : 0;
  }
  found.is_reference = 2 * references > family.rows.size();
  const auto is_busier = [&](Row one, Row other) {
    const double difference = grid.sample(one).rate - grid.sample(other).rate;
    return difference != 0 ? difference > 0 : one < other;
  };
  for (const Row row : leading(family.rows, is_busier))
    found.examples.push_back(grid.sample(row).topic);
  return found;
}

}  // namespace switchyard::discovery
