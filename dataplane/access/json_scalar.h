// Reads one scalar out of a JSON payload. Any thread.
#pragma once

#include <optional>
#include <string>

#include "dataplane/base/bytes.h"

namespace switchyard::access {

// The text of the string, number or boolean at an RFC 6901 pointer. A number stays as it was
// written.
std::optional<std::string> json_scalar(Bytes document, Bytes pointer);

}  // namespace switchyard::access
