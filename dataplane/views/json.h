// The JSON parser under the names that the views use, and its faults as theirs. Any thread.
#pragma once

#include "dataplane/json/json.h"
#include "dataplane/json/tokens.h"
#include "dataplane/views/counts.h"

namespace switchyard::views {

using json::is_digit, json::is_json_number, json::is_json_space, json::json_string;
using json::Json, json::JsonParser, json::JsonValue, json::kDeepestJson, json::kEffortOfAValue;

inline std::optional<Skip> as_skip(std::optional<json::Fault> fault) {
  if (!fault) return std::nullopt;
  if (fault == json::Fault::too_deep) return Skip::too_deep;
  return fault == json::Fault::no_memory ? Skip::no_memory : Skip::not_json;
}

}  // namespace switchyard::views
