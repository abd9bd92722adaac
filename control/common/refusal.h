// Why a document or a request is refused. It is thrown from wherever the fault is found, deep in
// a document as a rule, and caught once for each request.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "control/common/encodings.h"
#include "dataplane/base/result.h"

namespace switchyard {

// The values are HTTP's.
enum class Status : std::uint16_t {
  ok = 200,
  created = 201,
  no_content = 204,
  invalid = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  wrong_method = 405,
  conflict = 409,
  too_large = 413,
  target_too_long = 414,
  too_many = 429,
  failed = 500,
  unavailable = 503,
};

struct Refusal : std::runtime_error {
  Refusal(Status kind, const std::string& message, std::string place = {}, std::size_t at = 0)
      : std::runtime_error(place.empty() ? message
                           : at == 0     ? place + ": " + message
                                     : place + ", column " + std::to_string(at) + ": " + message),
        status(kind), field(std::move(place)), column(at) {}

  Status status;
  std::string field;     // Such as profiles.plant.publish.allow[0].
  std::size_t column;    // In bytes, from 1, inside the field's text. 0: it concerns the whole.
  std::string expected;  // What should have stood at the column, for a view.
  std::optional<std::string> pointer;  // A JSON Pointer inside the field, for a schema.
};

inline Refusal no_such(const std::string& noun, std::string_view name) {
  return {Status::not_found, "there is no " + noun + ' ' + in_quotes(name)};
}

// The value for `name`, or else that refusal.
const auto& entry_at(const auto& map, const auto& name, const std::string& noun) {
  const auto found = map.find(name);
  if (found == map.end()) throw no_such(noun, name);
  return found->second;
}

inline void check_count(std::size_t count, std::size_t most, const std::string& what) {
  if (count > most)
    throw Refusal(Status::conflict, "there may be " + std::to_string(most) + ' ' + what);
}

template <typename T>
T or_refuse(Result<T> result, Status status) {
  if (!result) throw Refusal(status, result.error().message);
  return std::move(*result);
}

}  // namespace switchyard
