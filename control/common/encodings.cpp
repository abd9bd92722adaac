#include "control/common/encodings.h"

#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>

namespace switchyard {

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) {
    text += kDigits[static_cast<std::uint8_t>(byte) >> 4];
    text += kDigits[byte & 0xF];
  }
  return text;
}

std::optional<std::string> from_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(2)) {
    std::uint8_t byte = 0;
    if (std::from_chars(text.data(), text.data() + 2, byte, 16).ptr != text.data() + 2)
      return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::size_t utf8_character_size(std::string_view text) {
  if (text.empty()) return 0;
  const std::size_t size = std::countl_one(static_cast<std::uint8_t>(text[0]));
  return size == 0 ? 1 : is_utf8(text.substr(0, size)) ? size : 0;
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text); }

bool is_utf8_text(std::string_view text) { return is_utf8(text) && text.find('\0') == text.npos; }

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 128;
  std::string shown(text.substr(0, kLongest));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char byte) { return byte < ' ' || byte == 0x7F; },
      '?');
  return '"' + shown + (text.size() > kLongest ? "...\"" : "\"");
}

}  // namespace switchyard
