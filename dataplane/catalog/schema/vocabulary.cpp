#include "dataplane/catalog/schema/vocabulary.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace switchyard::catalog::schemas {
namespace {

// clang-format off
constexpr Bytes kAssertions[] = {
    "type", "enum", "const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
    "multipleOf", "minLength", "maxLength", "pattern", "properties", "required",
    "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames",
    "minProperties", "maxProperties", "dependencies", "dependentRequired", "dependentSchemas",
    "items", "prefixItems", "additionalItems", "unevaluatedItems", "minItems", "maxItems",
    "uniqueItems", "contains", "minContains", "maxContains", "allOf", "anyOf", "oneOf", "not", "if",
    "then", "else"};
// clang-format on

// In lower case, and without underscores, hyphens and spaces.
std::string folded(Bytes keyword) {
  std::string letters;
  for (const unsigned char byte : keyword) {
    if (byte != '_' && byte != '-' && byte != ' ') letters += static_cast<char>(std::tolower(byte));
  }
  return letters;
}

// By one letter that is added, missing or changed, or by two neighbours that are swapped.
bool differ_by_a_slip(Bytes one, Bytes other) {
  const std::size_t same = std::ranges::mismatch(one, other).in1 - one.begin();
  one.remove_prefix(same);
  other.remove_prefix(same);
  while (!one.empty() && !other.empty() && one.back() == other.back()) {
    one.remove_suffix(1);
    other.remove_suffix(1);
  }
  return (one.size() <= 1 && other.size() <= 1) ||
         (one.size() == 2 && other.size() == 2 && one[0] == other[1] && one[1] == other[0]);
}

}  // namespace

bool is_assertion(Bytes keyword) { return std::ranges::count(kAssertions, keyword) != 0; }

Bytes meant_by(Bytes keyword) {
  constexpr std::size_t kShortestToGuess = 7;  // Shorter ones are a slip away from ordinary words.
  if (is_assertion(keyword) || keyword.starts_with("x-")) return {};
  const std::string given = folded(keyword);
  for (const Bytes known : kAssertions) {
    if (given == folded(known) ||
        (known.size() >= kShortestToGuess && differ_by_a_slip(given, folded(known))))
      return known;
  }
  return {};
}

bool ignores_siblings_of_references(Bytes dialect) {
  return dialect.find("draft-0") != Bytes::npos;
}

}  // namespace switchyard::catalog::schemas
