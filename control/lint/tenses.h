// Enough English to tell "created" from "create". Any thread.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace switchyard::lint {

// Whether any word of the level is a verb in the past tense, as in "checkedIn".
bool has_past_tense(std::string_view level);

// Of a lower-case word such as "create", "creates" or "creating", if it is a common verb.
std::optional<std::string> past_tense_of(std::string_view word);

}  // namespace switchyard::lint
