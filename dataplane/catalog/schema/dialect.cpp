#include "dataplane/catalog/schema/dialect.h"

#include <fmt/core.h>

#include "dataplane/base/taking.h"
#include "dataplane/json/tokens.h"

namespace switchyard::catalog::schemas {
namespace {

// ECMA-262's white space and line terminators, and all else, as the insides of a class.
constexpr Bytes kSpaces =
    R"(\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff})";
constexpr Bytes kNotSpaces =
    R"(\x00-\x08\x0e-\x1f!-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e})"
    R"(\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff})";

// Takes the start of what is inside "\p{}", and gives RE2's short name for it.
Bytes take_property(Bytes& rest) {
  constexpr std::pair<Bytes, Bytes> kNames[] = {{"Letter}", "L}"},
                                                {"Uppercase_Letter}", "Lu}"},
                                                {"Lowercase_Letter}", "Ll}"},
                                                {"Mark}", "M}"},
                                                {"Number}", "N}"},
                                                {"Decimal_Number}", "Nd}"},
                                                {"digit}", "Nd}"},
                                                {"Punctuation}", "P}"},
                                                {"Symbol}", "S}"},
                                                {"Separator}", "Z}"},
                                                {"Script=", ""},
                                                {"sc=", ""}};
  for (const auto& [written, meant] : kNames) {
    if (take_prefix(rest, written)) return meant;
  }
  return {};
}

// Takes what follows a backslash.
std::string take_escape(Bytes& rest, bool is_in_class) {
  if (rest.empty()) return "\\";
  const char letter = rest[0];
  rest.remove_prefix(1);
  if (letter == 's' || letter == 'S') {
    const std::string set(letter == 's' ? kSpaces : kNotSpaces);
    // A hyphen that follows must not make a range with the set's last character.
    return is_in_class ? set + (take_prefix(rest, "-") ? "\\-" : "") : "[" + set + "]";
  }
  if ((letter == 'p' || letter == 'P') && take_prefix(rest, "{"))
    return std::string{'\\', letter, '{'}.append(take_property(rest));
  if (letter == 'u' && rest.starts_with('{')) return "\\x";
  if (std::uint32_t code = 0; letter == 'u' && json::take_code_point(rest, code))
    return fmt::format("\\x{{{:x}}}", code);
  if (letter == 'c' && !rest.empty() && (rest[0] | 0x20) >= 'a' && (rest[0] | 0x20) <= 'z') {
    const int control = rest[0] % 32;
    rest.remove_prefix(1);
    return fmt::format("\\x{:02x}", control);
  }
  if (letter == 'b' && is_in_class) return "\\x08";
  return {'\\', letter};
}

}  // namespace

std::string as_re2(Bytes pattern) {
  std::string made;
  bool is_in_class = false;
  for (Bytes rest = pattern; !rest.empty();) {
    if (take_prefix(rest, "\\")) {
      made += take_escape(rest, is_in_class);
    } else if (is_in_class && take_prefix(rest, "[")) {
      made += "\\[";
    } else if (!is_in_class && take_prefix(rest, ".")) {
      made += R"([^\n\r\x{2028}\x{2029}])";
    } else if (!is_in_class && take_prefix(rest, "[^]")) {
      made += R"([\x00-\x{10ffff}])";
    } else if (!is_in_class && take_prefix(rest, "[]")) {
      made += R"([^\x00-\x{10ffff}])";
    } else if (!is_in_class && !rest.starts_with("(?<=") && !rest.starts_with("(?<!") &&
               take_prefix(rest, "(?<")) {
      made += "(?P<";
    } else {
      is_in_class = is_in_class ? rest[0] != ']' : rest[0] == '[';
      made += rest[0];
      rest.remove_prefix(1);
    }
  }
  return made;
}

}  // namespace switchyard::catalog::schemas
