#include "matcher/filter.h"

#include <algorithm>
#include <array>

namespace switchyard::matcher {
namespace {

constexpr bool is_text(char byte) { return byte != 0 && static_cast<unsigned char>(byte) < 0xF8; }

// The bytes that stand for themselves, wherever they are and in either dialect.
constexpr std::array<bool, 256> kOrdinary = [] {
  std::array<bool, 256> ordinary{};
  for (std::size_t byte = 0; byte < ordinary.size(); ++byte) {
    const auto character = static_cast<char>(byte);
    ordinary[byte] =
        is_text(character) && std::string_view("/+#*>\\").find(character) == std::string_view::npos;
  }
  return ordinary;
}();

}  // namespace

std::optional<FilterError> Filter::parse(std::string_view text, Dialect dialect) {
  const bool smart = dialect == Dialect::smart;
  exception_ = smart && text.starts_with('!');
  const std::size_t first = exception_ ? 1 : 0;
  if (first == text.size()) return FilterError{first + 1, "the filter is empty"};

  // Only the end of a key can be longer than its text.
  if (key_.size() < text.size() + 2) key_.resize(text.size() + 2);
  char* key = key_.data();
  std::size_t levels = 1;
  bool open_ended = false;
  for (std::size_t at = first, level_start = first; at < text.size(); ++at) {
    char byte = text[at];
    if (kOrdinary[static_cast<unsigned char>(byte)]) {
      *key++ = byte;
      continue;
    }
    const bool is_last = at + 1 == text.size();
    const bool ends_level = is_last || text[at + 1] == '/';
    if (byte == '/') {
      ++levels;
      level_start = at + 1;
    } else if (at == level_start && is_last && (byte == '#' || (smart && byte == '>'))) {
      if (byte == '>') key = std::copy_n(std::data({Key::kAnyText, '/'}), 2, key);
      open_ended = true;
      break;
    } else if (byte == '#') {
      return FilterError{at + 1, "'#' must be the whole of the last level"};
    } else if (byte == '+' && !(at == level_start && ends_level)) {
      return FilterError{at + 1, "'+' must be a whole level"};
    } else if (byte == '+' || (smart && byte == '*' && ends_level)) {
      byte = Key::kAnyText;
    } else {
      if (smart && byte == '\\') {
        if (is_last) return FilterError{at + 1, "'\\' needs a character after it"};
        byte = text[++at];
      }
      if (!is_text(byte)) return FilterError{at + 1, "the filter holds a NUL, or is not UTF-8"};
      if (byte == '/') byte = Key::kEscapedSlash;
    }
    *key++ = byte;
  }
  *key++ = open_ended ? Key::kAnyLevels : '/';
  key_size_ = static_cast<std::size_t>(key - key_.data());
  levels_ = levels;
  return std::nullopt;
}

bool looks_smart(std::string_view text) {
  return text.starts_with('!') || text.ends_with('*') || text == ">" || text.ends_with("/>") ||
         text.find("*/") != std::string_view::npos;
}

bool dialects_differ(std::string_view text) {
  return looks_smart(text) || text.find('\\') != std::string_view::npos;
}

}  // namespace switchyard::matcher
