// Parses TOML, within limits that the library lacks.
#pragma once

#include <toml++/toml.h>

#include "control/common/text_file.h"

namespace switchyard {

// An error is "LINE: what is wrong".
Result<toml::table> parse_toml(std::string_view bytes);

}  // namespace switchyard
