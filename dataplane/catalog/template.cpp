#include "dataplane/catalog/template.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "dataplane/base/hash.h"
#include "dataplane/json/tokens.h"

namespace switchyard::catalog {
namespace {

// Removes the level that starts `rest`, but not the slash after it.
Bytes take_level(Bytes& rest) {
  std::size_t size = 0;
  while (size < rest.size() && rest[size] != '/') ++size;
  const Bytes level(rest.data(), size);
  rest.remove_prefix(size);
  return level;
}

// As in JSON, but that zeros may lead: topics pad numbers so that a prefix selects a range.
bool is_numeral(Bytes text, bool must_be_whole) {
  json::take_byte(text, '-');
  if (json::take_digits(text).empty()) return false;
  if (must_be_whole) return text.empty();
  if (json::take_byte(text, '.') && json::take_digits(text).empty()) return false;
  if (json::take_byte(text, 'e') || json::take_byte(text, 'E')) {
    json::take_byte(text, '-');
    if (json::take_digits(text).empty()) return false;
  }
  return text.empty();
}

bool is_variable_name(Bytes name) {
  return !name.empty() && std::ranges::all_of(name, [](char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '_' || byte == '-';
  });
}

bool can_be_a_level(Bytes value) { return value.find_first_of(Bytes("/+#\0", 4)) == Bytes::npos; }

// What is wrong with a level of a template as it is written, or null.
const char* fault_of_level(Bytes level, bool is_first) {
  if (!can_be_a_level(level)) return "a topic cannot hold + or # or U+0000; write {name}";
  if (is_first && level == "$SYS") return "nobody publishes under $SYS";
  if (level.find_first_of("{}") == Bytes::npos) return nullptr;
  if (level.front() != '{' || level.find('}') != level.size() - 1 || level.rfind('{') != 0)
    return "a variable must be a whole level, as in a/{name}/b";
  if (!is_variable_name(level.substr(1, level.size() - 2)))
    return "a variable's name is one or more of A-Z a-z 0-9 _ -";
  return is_first ? "the first level cannot be a variable, since the event would have no root"
                  : nullptr;
}

}  // namespace

Result<Template::Level> Template::compile_variable(Bytes name, const ValueSpace& space,
                                                   std::size_t readers) {
  const auto refuse = [&](Bytes why) { return Error{fmt::format("levels.{}: {}", name, why)}; };
  if (std::ranges::count(
          std::array{!space.values.empty(), space.pattern.has_value(), space.type.has_value()},
          true) > 1)
    return refuse("give only one of enum, pattern and type");
  if (space.values.size() > kMostValues)
    return refuse(fmt::format("an enum has at most {} values", kMostValues));
  if (!std::ranges::all_of(space.values, can_be_a_level) ||
      !can_be_a_level(space.null.value_or("")))
    return refuse("a level's value cannot hold / or + or # or U+0000");
  Level level{.kind = Level::Kind::text, .name = std::string(name), .null = space.null};
  if (!space.values.empty()) {
    level.kind = Level::Kind::listed;
    level.values = space.values;
    std::ranges::sort(level.values);
    level.index_values();
  } else if (space.pattern) {
    Result<Pattern> pattern = Pattern::compile(*space.pattern, Anchoring::whole, readers);
    if (!pattern) return refuse(pattern.error().message);
    level.kind = Level::Kind::pattern;
    level.pattern = std::move(*pattern);
    level.pattern_text = *space.pattern;
  } else if (space.type == ValueSpace::Type::integer) {
    level.kind = Level::Kind::integer;
  } else if (space.type == ValueSpace::Type::number) {
    level.kind = Level::Kind::number;
  }
  return level;
}

Result<Template> Template::compile(Bytes text, const ValueSpaces& spaces, std::size_t readers) {
  if (text.empty() || text.size() > kLongest)
    return Error{fmt::format("template: it must have from 1 to {} bytes", kLongest)};
  if (static_cast<std::size_t>(std::ranges::count(text, '/')) >= kMostLevels)
    return Error{fmt::format("template: it has more than {} levels", kMostLevels)};
  if (static_cast<std::size_t>(std::ranges::count_if(spaces, [](const auto& entry) {
        return entry.second.pattern.has_value();
      })) > kMostPatterns)
    return Error{fmt::format("template: at most {} of its levels may be patterns", kMostPatterns)};
  Template made;
  made.text_ = text;
  Bytes rest = text;
  for (std::size_t number = 1; number == 1 || json::take_byte(rest, '/'); ++number) {
    const Bytes written = take_level(rest);
    if (const char* const fault = fault_of_level(written, number == 1))
      return Error{fmt::format("template: level {}: {}", number, fault)};
    if (written.starts_with('{')) {
      const Bytes name = written.substr(1, written.size() - 2);
      if (text.find(written) != static_cast<std::size_t>(written.data() - text.data()))
        return Error{fmt::format("template: level {}: {} is there twice", number, written)};
      const auto space = spaces.find(name);
      Result<Level> level =
          compile_variable(name, space == spaces.end() ? ValueSpace{} : space->second, readers);
      if (!level) return level.error();
      made.steps_of_a_byte_ = std::max(made.steps_of_a_byte_, level->pattern.re2_steps_of_a_byte());
      made.levels_.push_back(std::move(*level));
    } else if (made.levels_.empty()) {
      made.root_size_ = text.size() - rest.size();
      made.root_levels_ = number;
    } else {
      made.levels_.push_back({.name = std::string(written)});
    }
  }
  if (made.root_size_ == 0) return Error{"template: its root is empty; name a level before {"};
  const std::vector<std::string> names = made.variables();
  for (const auto& [name, space] : spaces) {
    if (std::ranges::find(names, name) == names.end())
      return Error{fmt::format("levels.{}: the template has no such variable", name)};
  }
  return made;
}

std::vector<std::string> Template::variables() const {
  std::vector<std::string> names;
  for (const Level& level : levels_) {
    if (level.kind != Level::Kind::literal) names.push_back(level.name);
  }
  return names;
}

inline std::size_t Template::Level::slot_of(Bytes value) const {
  const std::size_t mask = slots.size() - 1;
  std::size_t slot = hash_of(value, 0) & mask;
  while (slots[slot] != 0 && values[slots[slot] - 1] != value) slot = (slot + 1) & mask;
  return slot;
}

void Template::Level::index_values() {
  static_assert(kMostValues <= UINT16_MAX);
  slots.assign(std::bit_ceil(4 * values.size()), 0);
  for (std::size_t at = 0; at < values.size(); ++at)
    slots[slot_of(values[at])] = static_cast<std::uint16_t>(at + 1);
}

inline bool Template::Level::holds(Bytes value, std::size_t reader) const {
  bool fits = false;
  switch (kind) {
    case Kind::literal: return value == name;
    case Kind::text: fits = !value.empty(); break;
    case Kind::integer:
    case Kind::number: fits = is_numeral(value, kind == Kind::integer); break;
    case Kind::listed: fits = slots[slot_of(value)] != 0; break;
    case Kind::pattern: fits = pattern.matches(value, reader); break;
  }
  return fits || null == value;
}

bool Template::is_too_costly(Bytes topic) const {
  if (topic.size() * steps_of_a_byte_ <= kMostSteps) return false;
  Bytes rest = topic.substr(root_size_);
  std::size_t steps = 0;
  for (const Level& level : levels_) {
    json::take_byte(rest, '/');
    steps += level.pattern.steps_of(take_level(rest));
  }
  return steps > kMostSteps;
}

bool Template::accepts(Bytes topic, std::size_t reader) const {
  if (steps_of_a_byte_ != 0 && is_too_costly(topic)) return false;
  Bytes rest = topic.substr(root_size_);
  for (const Level& level : levels_) {
    if (!json::take_byte(rest, '/')) return false;
    if (level.kind != Level::Kind::literal) {
      if (!level.holds(take_level(rest), reader)) return false;
    } else if (rest.starts_with(level.name)) {
      rest.remove_prefix(level.name.size());  // If the level goes on, the next step fails.
    } else {
      return false;
    }
  }
  return rest.empty();
}

void Template::explain(Bytes topic, std::size_t reader, ReasonString& reason) const {
  if (is_too_costly(topic)) {
    reason << "the topic is too costly to check: its patterns could take more than " << kMostSteps
           << " steps";
    return;
  }
  Bytes rest = topic.substr(root_size_);
  std::uint64_t number = root_levels_;
  for (const Level& level : levels_) {
    ++number;
    const bool is_there = json::take_byte(rest, '/');
    const Bytes value = take_level(rest);
    if (is_there && level.holds(value, reader)) continue;
    reason << "level " << number;
    if (level.kind != Level::Kind::literal) reason << " {" << level.name << "}";
    if (is_there) {
      (reason << " is ").quote(value) << ", which is not ";
    } else {
      reason << " is missing, and must be ";
    }
    switch (level.kind) {
      case Level::Kind::literal: reason.quote(level.name); break;
      case Level::Kind::text: reason << "some text"; break;
      case Level::Kind::integer: reason << "an integer"; break;
      case Level::Kind::number: reason << "a number"; break;
      case Level::Kind::listed:
        reason << "one of ";
        for (std::size_t at = 0; at < std::min<std::size_t>(level.values.size(), 5); ++at)
          reason << (at == 0 ? "" : ", ") << level.values[at];
        if (level.values.size() > 5) reason << " and " << level.values.size() - 5 << " more";
        break;
      case Level::Kind::pattern: reason << "of the pattern " << level.pattern_text; break;
    }
    return;
  }
  reason << "level " << number + 1 << " is one too many for " << text_;
}

}  // namespace switchyard::catalog
