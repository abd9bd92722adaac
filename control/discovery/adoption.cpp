#include "control/discovery/adoption.h"

#include <fmt/core.h>

#include <set>

#include "control/discovery/forms.h"
#include "control/lint/words.h"
#include "dataplane/base/taking.h"

namespace switchyard::discovery {
namespace {

constexpr Bytes kSentinel = "_null_";
// Fewer may have something in common by chance, as hexadecimal ids without a letter do.
constexpr std::size_t kFewestToGeneralize = 16;
constexpr std::size_t kShortestHexId = 8;

std::optional<catalog::ValueSpace> space_of(std::set<Bytes>& values) {
  catalog::ValueSpace space;
  if (values.erase(kSentinel) != 0) space.null = kSentinel;
  if (values.size() < kFewestToGeneralize) return std::nullopt;
  const std::size_t width = values.begin()->size();
  const auto all = [&](auto holds) { return std::ranges::all_of(values, holds); };
  if (all([](Bytes value) {
        return lint::is_digits(value.substr(value.starts_with('-') ? 1 : 0));
      })) {
    space.type = catalog::ValueSpace::Type::integer;
  } else if (all(is_uuid)) {
    space.pattern = "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}";
  } else if (width >= kShortestHexId &&
             all([&](Bytes value) { return value.size() == width && lint::is_hex(value); })) {
    space.pattern = fmt::format("[0-9a-fA-F]{{{}}}", width);
  } else {
    return std::nullopt;
  }
  return space;
}

}  // namespace

bool has_shape(Bytes topic, Bytes text) {
  if (std::ranges::count(topic, '/') != std::ranges::count(text, '/')) return false;
  while (!text.empty() || !topic.empty()) {
    const Bytes level = take_until(text, "/");
    if (take_until(topic, "/") != level && lint::variable_in(level).empty()) return false;
  }
  return true;
}

Evidence weigh(Bytes text, std::span<const catalog::SampledTopic> samples) {
  const lint::Texts levels = split(text, '/');
  std::vector<std::set<Bytes>> values(levels.size());
  Evidence evidence;
  for (const catalog::SampledTopic& sample : samples) {
    if (!has_shape(sample.topic, text)) continue;
    ++evidence.topics;
    Bytes rest = sample.topic;
    for (std::set<Bytes>& seen : values) seen.insert(take_until(rest, "/"));
  }
  for (std::size_t level = 0; level < levels.size(); ++level) {
    const Bytes name = lint::variable_in(levels[level]);
    if (name.empty()) continue;
    if (auto space = space_of(values[level])) evidence.spaces.emplace(name, std::move(*space));
  }
  return evidence;
}

}  // namespace switchyard::discovery
