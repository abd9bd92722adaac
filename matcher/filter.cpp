#include "matcher/filter.h"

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
  key_.clear();
  levels_ = 0;
  exception_ = smart && text.starts_with('!');
  std::size_t at = exception_ ? 1 : 0;
  if (at == text.size()) return FilterError{at + 1, "the filter is empty"};

  for (; at <= text.size(); ++at) {
    ++levels_;
    const std::string_view rest = text.substr(at);
    if (rest == "#" || (smart && rest == ">")) {
      if (rest == ">") key_ += {Key::kAnyText, '/'};
      key_ += Key::kAnyLevels;
      break;
    }
    if (const auto error = parse_level(text, smart, at)) return error;
    key_ += '/';
  }
  return std::nullopt;
}

// Leaves `at` on the '/' that ends the level, or at the end of the text.
std::optional<FilterError> Filter::parse_level(std::string_view text, bool smart, std::size_t& at) {
  for (const std::size_t start = at;; ++at) {
    const std::size_t run = at;
    while (at < text.size() && kOrdinary[static_cast<unsigned char>(text[at])]) ++at;
    key_.append(text.data() + run, at - run);
    if (at == text.size() || text[at] == '/') return std::nullopt;

    const bool ends_level = at + 1 == text.size() || text[at + 1] == '/';
    char byte = text[at];
    if (byte == '#') return FilterError{at + 1, "'#' must be the whole of the last level"};
    if (byte == '+' && !(at == start && ends_level)) {
      return FilterError{at + 1, "'+' must be a whole level"};
    }
    if (byte == '+' || (smart && byte == '*' && ends_level)) {
      key_ += Key::kAnyText;
      continue;
    }
    if (smart && byte == '\\') {
      if (++at == text.size()) return FilterError{at, "'\\' needs a character after it"};
      byte = text[at];
    }
    if (!is_text(byte)) return FilterError{at + 1, "the filter holds a NUL, or is not UTF-8"};
    key_ += byte == '/' ? Key::kEscapedSlash : byte;
  }
}

bool Filter::has_wildcard() const {
  return key_.ends_with(Key::kAnyLevels) || key_.find(Key::kAnyText) != std::string::npos;
}

bool looks_smart(std::string_view text) {
  return text.starts_with('!') || text.ends_with('*') || text == ">" || text.ends_with("/>") ||
         text.find("*/") != std::string_view::npos;
}

bool dialects_differ(std::string_view text) {
  return looks_smart(text) || text.find('\\') != std::string_view::npos;
}

}  // namespace switchyard::matcher
