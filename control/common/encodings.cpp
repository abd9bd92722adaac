#include "control/common/encodings.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "control/common/text.h"

namespace switchyard {

std::string to_hex(std::string_view bytes) {
  const std::vector<std::uint8_t> numbers(bytes.begin(), bytes.end());
  return fmt::format("{:02x}", fmt::join(numbers, ""));
}

std::optional<std::string> from_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(2)) {
    const auto byte = parse_number<std::uint8_t>(text.substr(0, 2), 16);
    if (!byte) return std::nullopt;
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

std::size_t utf8_character_size(std::string_view text) {
  if (text.empty()) return 0;
  const std::size_t size = std::countl_one(static_cast<std::uint8_t>(text[0]));
  return size == 0 ? 1 : is_utf8(text.substr(0, size)) ? size : 0;
}

bool is_utf8_text(std::string_view text) { return is_utf8(text) && text.find('\0') == text.npos; }

std::string with_controls_escaped(std::string_view text, std::string_view kept) {
  std::string escaped;
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    const bool is_plain = (code >= ' ' && code != 0x7F) || kept.find(byte) != kept.npos;
    escaped += is_plain ? std::string(1, byte) : fmt::format("\\x{:02x}", code);
  }
  return escaped;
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
