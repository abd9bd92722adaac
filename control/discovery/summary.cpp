#include "control/discovery/summary.h"

#include <algorithm>

#include "control/lint/words.h"

namespace switchyard::discovery {
namespace {

constexpr std::size_t kMostPayloadsRead = 32;
constexpr std::size_t kLongestName = 32;
// With fewer, plain numbers are more likely lanes or floors than the ids of things.
constexpr std::size_t kFewestNumericIds = 16;

// Nothing, unless the text is of ASCII and makes a fair name.
lint::Texts words_for_a_name(Bytes text) {
  const bool is_fair = text.size() >= 2 && text.size() <= kLongestName &&
                       lint::is_letter(text[0]) &&
                       std::ranges::none_of(text, [](char byte) { return (byte & 0x80) != 0; });
  return is_fair ? lint::words_of(text) : lint::Texts();
}

// Whether it is plural comes back in `was_plural`.
lint::Texts singular(lint::Texts words, bool& was_plural) {
  std::string none;
  std::string& last = words.empty() ? none : words.back();
  was_plural = last.size() > 3 && last.ends_with('s') && !last.ends_with("ss") &&
               !last.ends_with("us") && !last.ends_with("is");
  if (!was_plural) return words;
  const bool adds_es = last.ends_with("ies") || last.ends_with("xes") || last.ends_with("ches") ||
                       last.ends_with("sses") || last.ends_with("shes");
  last.erase(last.size() - (adds_es ? 2 : 1));
  if (adds_es && last.back() == 'i') last.back() = 'y';
  return words;
}

// A key under which most payloads repeat the level.
lint::Texts name_from_payloads(const Grid& grid, const Family& family, std::size_t level) {
  std::vector<Bytes> keys;
  const std::size_t step = family.rows.size() / kMostPayloadsRead + 1;
  for (std::size_t at = 0; at < family.rows.size(); at += step) {
    const Row row = family.rows[at];
    keys.push_back(key_of_value(grid.sample(row).payload, grid.value(row, level).text));
  }
  std::ranges::sort(keys);
  const Bytes median = keys[keys.size() / 2];
  const auto votes = static_cast<std::size_t>(std::ranges::count(keys, median));
  return 4 * votes > 3 * keys.size() ? words_for_a_name(median) : lint::Texts();
}

// Under the convention, the last property is the id of the object that the root names.
Bytes object_type(const Grid& grid, const Family& family) {
  for (std::size_t level = 2; level < family.varies.size() && !family.varies[level - 2]; ++level) {
    if (!family.varies[level] && grid.value(family.rows[0], level).form == Form::version)
      return grid.value(family.rows[0], level - 2).text;
  }
  return {};
}

lint::Texts name_from_topics(const Grid& grid, const Family& family, std::size_t level,
                             std::span<const ValueId> values) {
  const auto most = [&](auto holds) {
    const auto count =
        std::ranges::count_if(values, [&](ValueId id) { return holds(grid.value(id)); });
    return 2 * static_cast<std::size_t>(count) > values.size();
  };
  const Grid::Value* const before =
      level > 0 && !family.varies[level - 1] ? &grid.value(family.rows[0], level - 1) : nullptr;
  bool is_collection = false;
  lint::Texts noun = singular(
      words_for_a_name(before != nullptr && before->form == Form::word ? before->text : Bytes()),
      is_collection);
  if (!most([](const Grid::Value& value) { return value.is_numbered(); })) {
    if (most([](const Grid::Value& value) { return lint::is_environment(value.text); }))
      return {"environment"};
    return is_collection ? noun : lint::Texts();
  }
  const Bytes series = series_of(grid.value(values[values.size() / 2]).text);
  if (!words_for_a_name(series).empty() && most([&](const Grid::Value& value) {
        return value.form == Form::serial && series_of(value.text) == series;
      })) {
    noun = words_for_a_name(series);
  }
  const bool is_a_count = values.size() < kFewestNumericIds &&
                          most([](const Grid::Value& value) { return value.form == Form::number; });
  if (noun.empty() && is_a_count) return {"number"};
  if (noun.empty() && level + 1 == family.varies.size())
    noun = singular(words_for_a_name(object_type(grid, family)), is_collection);
  noun.emplace_back("id");
  return noun;
}

// Guesses a name, in camelCase and fit for a template. `values` are the level's different ones.
std::string name_variable(const Grid& grid, const Family& family, std::size_t level,
                          std::span<const ValueId> values) {
  lint::Texts words = name_from_payloads(grid, family, level);
  if (words.empty()) words = name_from_topics(grid, family, level, values);
  return words.empty() ? "level" + std::to_string(level + 1)
                       : lint::in_style(words, lint::Style::camel);
}

struct ValueCount {
  ValueId id;
  std::uint64_t sightings;
};

std::vector<ValueCount> count_values(const Grid& grid, std::span<const Row> rows,
                                     std::size_t level) {
  std::vector<std::uint64_t> keys;
  keys.reserve(rows.size());
  for (const Row row : rows)
    keys.push_back(std::uint64_t{grid.id(row, level)} << 32 | grid.sample(row).sightings);
  std::sort(keys.begin(), keys.end());
  std::vector<ValueCount> counts;
  for (const std::uint64_t key : keys) {
    const auto id = static_cast<ValueId>(key >> 32);
    if (counts.empty() || counts.back().id != id) counts.push_back({id, 0});
    counts.back().sightings += static_cast<std::uint32_t>(key);
  }
  return counts;
}

// Chao's estimator, in its bias-corrected form: many values seen once and few seen twice mean that
// many more were not seen at all.
std::size_t estimate_values(const std::vector<ValueCount>& counts) {
  const auto seen = [&](std::uint64_t times) {
    return static_cast<std::size_t>(std::ranges::count(counts, times, &ValueCount::sightings));
  };
  const std::size_t once = seen(1);
  return counts.size() + (once == 0 ? 0 : once * (once - 1) / (2 * (seen(2) + 1)));
}

// The first few by `is_before`, in order.
template <typename Item, typename IsBefore>
std::span<Item> leading(std::span<Item> items, IsBefore is_before) {
  const std::span<Item> first = items.first(std::min(items.size(), kMostExamples));
  std::partial_sort(items.begin(), first.end(), items.end(), is_before);
  return first;
}

Variable describe_variable(const Grid& grid, const Family& family, std::size_t level) {
  std::vector<ValueCount> counts = count_values(grid, family.rows, level);
  std::vector<ValueId> values(counts.size());
  std::ranges::transform(counts, values.begin(), &ValueCount::id);
  Variable variable{name_variable(grid, family, level, values), counts.size(),
                    estimate_values(counts)};
  const auto is_commoner = [](const ValueCount& one, const ValueCount& other) {
    return one.sightings != other.sightings ? one.sightings > other.sightings : one.id < other.id;
  };
  for (const ValueCount& common : leading(std::span(counts), is_commoner))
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
