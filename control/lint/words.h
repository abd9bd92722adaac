// The words inside a level, and the styles in which they are joined. Letter case is ASCII's; other
// bytes count as lower-case letters. Any thread.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "control/common/text.h"

namespace switchyard::lint {

using Texts = std::vector<std::string>;

constexpr bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
constexpr bool is_upper(char byte) { return byte >= 'A' && byte <= 'Z'; }
constexpr bool is_lower(char byte) { return (byte >= 'a' && byte <= 'z') || (byte & 0x80) != 0; }
constexpr bool is_letter(char byte) { return is_upper(byte) || is_lower(byte); }
constexpr bool is_alphanumeric(char byte) { return is_letter(byte) || is_digit(byte); }
constexpr bool is_hex_digit(char byte) {
  return is_digit(byte) || (byte >= 'a' && byte <= 'f') || (byte >= 'A' && byte <= 'F');
}

// Neither is true of an empty text.
bool is_digits(std::string_view text);
bool is_hex(std::string_view text);

// Whether it is one of `words`, which has a space between each two.
bool is_among(std::string_view word, std::string_view words);

std::string join(std::span<const std::string> parts, char separator);

// In lower case: "HTTPServer_v2" has http, server and v2.
Texts words_of(std::string_view level);

enum class Style : std::uint8_t { camel, kebab, pascal, snake, upper };
inline constexpr Style kStyles[] = {Style::camel, Style::kebab, Style::pascal, Style::snake,
                                    Style::upper};

std::string_view name_of(Style style);
// "order" fits three styles, and an acronym such as "EU" fits all.
bool fits(std::string_view level, Style style);
std::string in_style(const Texts& words, Style style);

// Such as "v1", "V2" or "v1.3".
bool is_version(std::string_view level);
// The name in "{name}", or nothing.
std::string_view variable_in(std::string_view level);
// One that is usual for a place where software is deployed, such as "prod".
bool is_environment(std::string_view word);

}  // namespace switchyard::lint
