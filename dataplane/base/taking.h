// Takes pieces off the front of a text. Any thread.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>

#include "dataplane/base/bytes.h"

namespace switchyard {

// Leaves the text alone, and gives false, if it starts otherwise.
inline bool take_prefix(Bytes& text, Bytes prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Gives what comes before the first separator, or all, and removes the separator too.
inline Bytes take_until(Bytes& text, Bytes separator) {
  const Bytes head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), head.size() + separator.size()));
  return head;
}

// Takes the whole text as one number. Nothing if it holds anything else, or is out of range.
template <typename Number = std::uint64_t, typename... Base>
std::optional<Number> parse_number(Bytes text, Base... base) {
  Number number{};
  const auto [stop, failure] = std::from_chars(text.begin(), text.end(), number, base...);
  return failure == std::errc{} && stop == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace switchyard
