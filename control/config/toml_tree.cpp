#include "control/config/toml_tree.h"

#include <fmt/core.h>

#include <utility>

namespace switchyard {
namespace {

// toml++ limits the nesting of values but not of dotted keys, and frees its tables by recursion.
constexpr std::size_t kMostDotsInALine = 1024;
// An array or an inline table carries the depth of its key on to later lines.
constexpr std::size_t kMostDotsBeforeBrackets = 2048;

Result<> screen(std::string_view text) {
  std::size_t line = 1;
  std::size_t dots = 0;
  std::size_t dots_counted = 0;
  std::size_t dots_before_brackets = 0;
  for (const char letter : text) {
    line += letter == '\n';
    dots = letter == '\n' ? 0 : dots + (letter == '.');
    if (dots > kMostDotsInALine) return Error{fmt::format("{}: the line is too long", line)};
    if (letter == '\n') dots_counted = 0;
    if (letter == '[' || letter == '{')
      dots_before_brackets += dots - std::exchange(dots_counted, dots);
    if (dots_before_brackets > kMostDotsBeforeBrackets)
      return Error{fmt::format("{}: the keys are nested too deeply", line)};
  }
  return {};
}

}  // namespace

Result<toml::table> parse_toml(std::string_view bytes) {
  Result<Bytes> text = decode_text(bytes);
  if (!text) return text.error();
  if (Result<> sound = screen(*text); !sound) return sound.error();
  try {
    return toml::parse(*text);
  } catch (const toml::parse_error& error) {
    return Error{fmt::format("{}: {}", error.source().begin.line, error.description())};
  }
}

}  // namespace switchyard
