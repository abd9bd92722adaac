// Schemas and payloads as tables write them, with a backtick for a double quote.
#pragma once

#include <stdexcept>

#include "dataplane/catalog/schema/schema.h"
#include "tests/support/random_schemas.h"

namespace switchyard::testing {

inline std::shared_ptr<const catalog::Schema> compiled_schema(const std::string& text) {
  auto schema = catalog::Schema::compile(double_quoted(text), 1);
  if (!schema) throw std::invalid_argument(text.substr(0, 200) + ": " + schema.error().message);
  return *schema;
}

// `form` once for each number from 0, which stands in it as @, and its successor as ^.
inline std::string numbered_list(std::size_t count, Bytes form) {
  std::string list;
  for (std::size_t number = 0; number < count; ++number) {
    if (number != 0) list += ',';
    for (const char byte : form)
      list +=
          byte == '@' || byte == '^' ? std::to_string(number + (byte == '^')) : std::string{byte};
  }
  return list;
}

// A schema that applies `link`, which refers to the next, `count` times, and then `last`.
inline std::string chained_schema(std::size_t count, Bytes link, const std::string& last) {
  return "{`$ref`:`#/$defs/0`,`$defs`:{" + numbered_list(count, "`@`:" + std::string(link)) + ",`" +
         std::to_string(count) + "`:" + last + "}}";
}

}  // namespace switchyard::testing
