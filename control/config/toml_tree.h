// A TOML document as plain values with their lines, so that only one source needs the parser.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dataplane/api/settings.h"

namespace switchyard {

struct TomlNode {
  enum class Type : std::uint8_t { string, integer, boolean, array, table, other };

  Type type = Type::other;
  std::size_t line = 0;
  std::string key;                 // In its table.
  std::string text;                // Of a string, an integer or a boolean.
  std::vector<TomlNode> children;  // In the file's order.
};

// An error is "LINE: what is wrong".
Result<TomlNode> parse_toml(std::string_view bytes);

}  // namespace switchyard
