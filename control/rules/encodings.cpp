#include "control/rules/encodings.h"

#include <algorithm>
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
  constexpr std::uint32_t kLeastOfSize[] = {0, 0, 0x80, 0x800, 0x10000};
  if (text.empty()) return 0;
  const auto first = static_cast<std::uint8_t>(text[0]);
  if (first < 0x80) return 1;
  const std::size_t size = first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : 2;
  if (first < 0xC0 || first > 0xF4 || text.size() < size) return 0;
  std::uint32_t code = first & 0x7FU >> size;
  for (const char byte : text.substr(1, size - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code < kLeastOfSize[size] || code > 0x10FFFF || is_surrogate ? 0 : size;
}

bool is_utf8(std::string_view text) {
  while (const std::size_t size = utf8_character_size(text)) text.remove_prefix(size);
  return text.empty();
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 128;
  std::string shown(text.substr(0, kLongest));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char byte) { return byte < ' ' || byte == 0x7F; },
      '?');
  return '"' + shown + (text.size() > kLongest ? "...\"" : "\"");
}

}  // namespace switchyard
