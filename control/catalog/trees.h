// JSON values as trees: their depth, their members, and their equality. Any thread.
#pragma once

#include "control/rules/json.h"

namespace switchyard {

// A scalar's is 0.
std::size_t depth_of(const Json& value);
// Equal values have equal text, whatever the order of their members.
std::string sorted_text(const Json& value);

// Null when the value is not an object, or has no such member.
const Json* member_of(const Json& value, std::string_view name);
// The same, and also null when the member is not a string.
const std::string* text_in(const Json& value, std::string_view name);

}  // namespace switchyard
