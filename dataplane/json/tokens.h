// JSON's numbers and strings, as RFC 8259 writes them. Any thread.
#pragma once

#include <cstdint>

#include "dataplane/base/bytes.h"

namespace switchyard::json {

inline bool is_json_space(char byte) {
  return byte <= ' ' && (byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t');
}
inline bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

inline bool take_byte(Bytes& text, char wanted) {
  if (text.empty() || text[0] != wanted) return false;
  text.remove_prefix(1);
  return true;
}

inline Bytes take_digits(Bytes& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const Bytes digits(text.data(), count);
  text.remove_prefix(count);
  return digits;
}

bool is_json_number(Bytes text);

// What follows a "\u": four digits, and a second escape if they are half of a surrogate pair.
bool take_code_point(Bytes& text, std::uint32_t& code);

// Resolves the escapes of what stood between a string's quotes, and shortens `size`. False for a
// bad escape, or for half of a surrogate pair, which UTF-8 cannot hold.
bool unescape_in_place(char* text, std::uint32_t& size);

}  // namespace switchyard::json
