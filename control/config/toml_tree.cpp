#include "control/config/toml_tree.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <utility>

#include "control/common/text_file.h"

namespace switchyard {
namespace {

using Type = TomlNode::Type;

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

TomlNode convert(const toml::node& node, std::string_view key) {
  TomlNode result{.line = node.source().begin.line, .key = std::string(key)};
  if (const auto* const text = node.as_string()) {
    result.type = Type::string;
    result.text = text->get();
  } else if (const auto* const number = node.as_integer()) {
    result.type = Type::integer;
    result.text = std::to_string(number->get());
  } else if (const auto* const truth = node.as_boolean()) {
    result.type = Type::boolean;
    result.text = truth->get() ? "true" : "false";
  } else if (const toml::array* const items = node.as_array()) {
    result.type = Type::array;
    for (const toml::node& item : *items) result.children.push_back(convert(item, key));
  } else if (const toml::table* const table = node.as_table()) {
    result.type = Type::table;
    for (const auto& [name, value] : *table) result.children.push_back(convert(value, name.str()));
    std::stable_sort(
        result.children.begin(), result.children.end(),
        [](const TomlNode& one, const TomlNode& other) { return one.line < other.line; });
  }
  return result;
}

}  // namespace

Result<TomlNode> parse_toml(std::string_view bytes) {
  Result<Bytes> text = decode_text(bytes);
  if (!text) return text.error();
  if (Result<> sound = screen(*text); !sound) return sound.error();
  try {
    return convert(toml::parse(*text), {});
  } catch (const toml::parse_error& error) {
    return Error{fmt::format("{}: {}", error.source().begin.line, error.description())};
  }
}

}  // namespace switchyard
