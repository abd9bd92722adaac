// Matches one filter against topics, singly or along a sorted set of them. Any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "matcher/filter.h"

namespace switchyard::matcher {

// Orders topics level by level, so that a topic is followed at once by all that lies below it.
struct LevelOrder {
  using is_transparent = void;
  bool operator()(std::string_view left, std::string_view right) const;
};

enum class Verdict : std::uint8_t {
  match,
  next,  // No match; try the next topic.
  seek,  // No match before the text that was put in `target`.
  done,  // No later topic matches either.
};

// One step of a scan in `LevelOrder`, which skips the ranges that cannot match.
Verdict examine(Key key, std::string_view topic, std::string& target);

// The level that ends every topic that the key matches, if there is one and it follows a wildcard.
std::optional<std::string_view> last_level_behind_wildcard(Key key);

bool matches(Key key, std::string_view topic);

}  // namespace switchyard::matcher
