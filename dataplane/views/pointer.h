// A compiled JSON pointer (RFC 6901). Immutable; any thread.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataplane/views/json.h"

namespace switchyard::views {

struct Pointer {
  struct Part {
    bool operator==(const Part&) const = default;

    std::string key;
    std::string quoted_key;
    std::optional<std::size_t> index;  // If the key can be one.
  };

  struct Mistake {
    std::size_t offset;
    const char* expected;
  };

  [[nodiscard]] std::optional<Mistake> parse(Bytes text);

  JsonValue find(JsonValue value, std::size_t& effort) const {
    for (const Part& part : parts) {
      value = value.is_object() ? value.member(part.key, effort)
              : part.index      ? value.element(*part.index, effort)
                                : JsonValue();
      if (!value) break;
    }
    return value;
  }

  std::vector<Part> parts;
};

}  // namespace switchyard::views
