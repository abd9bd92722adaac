// JSON's numbers and strings, as RFC 8259 writes them. Any thread.
#pragma once

#include <cstdint>

#include "dataplane/base/bytes.h"

namespace switchyard::views {

inline bool is_json_space(char byte) {
  return byte <= ' ' && (byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t');
}
inline bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool is_json_number(Bytes text);
// Exact for numbers of any size and precision.
bool are_equal_numbers(Bytes one, Bytes other);

// Resolves the escapes of what stood between a string's quotes, and shortens `size`. False for a
// bad escape, or for half of a surrogate pair, which UTF-8 cannot hold.
bool unescape_in_place(char* text, std::uint32_t& size);

}  // namespace switchyard::views
