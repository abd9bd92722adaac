// A checkup for people, and as JSON. Any thread.
#pragma once

#include "control/common/json.h"
#include "control/storage/checkup.h"

namespace switchyard::storage {

// One line, without its end.
std::string as_text(const Checkup& checkup, const log::Finding& finding);
std::string as_text(const Checkup& checkup);
Json as_json(const Checkup& checkup);

}  // namespace switchyard::storage
