// RFC 4648, section 4. Any thread.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace switchyard {

std::string to_base64(std::string_view bytes);
// With its padding or without.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace switchyard
