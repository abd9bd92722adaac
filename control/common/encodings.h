// Bytes as text, and the check for UTF-8. Any thread.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dataplane/base/utf8.h"

namespace switchyard {

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view text);

// The size of the well-formed UTF-8 character that `text` starts with, or 0.
std::size_t utf8_character_size(std::string_view text);
// UTF-8 without a NUL.
bool is_utf8_text(std::string_view text);

// With each control character that is not among `kept` written as \xHH.
std::string with_controls_escaped(std::string_view text, std::string_view kept = {});

// Someone's text, for a message: in quotes, on one line, and cut short if it is long.
std::string in_quotes(std::string_view text);

}  // namespace switchyard
