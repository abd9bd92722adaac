// Splits, trims and reads plain text. Letter case is ASCII's. Any thread.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "dataplane/base/taking.h"

namespace switchyard {

// Empty parts count, so there is always at least one.
template <typename Part = std::string>
std::vector<Part> split(Bytes text, char separator) {
  std::vector<Part> parts;
  for (std::size_t start = 0; start <= text.size(); start += parts.back().size() + 1)
    parts.emplace_back(text.substr(start, text.find(separator, start) - start));
  return parts;
}

inline Bytes trimmed(Bytes text, Bytes blanks) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

inline std::string lower_case(Bytes text) {
  std::string lowered(text);
  for (char& byte : lowered)
    byte = byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte + 32) : byte;
  return lowered;
}

inline bool is_one_of(Bytes word, std::initializer_list<Bytes> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace switchyard
