// Where a value lies, as a JSON Pointer (RFC 6901). Any thread.
#pragma once

#include <string>

#include "dataplane/json/json.h"

namespace switchyard::json {

// These two add nothing once `pointer` has `most` bytes, and may pass that by one.
void append_key(std::string& pointer, Bytes key, std::size_t most = SIZE_MAX);
// `value` is `root` or lies inside it.
void append_path(std::string& pointer, JsonValue root, JsonValue value,
                 std::size_t most = SIZE_MAX);

}  // namespace switchyard::json
