// The check for well-formed UTF-8. Any thread.
#pragma once

#include "dataplane/base/bytes.h"

namespace switchyard {

bool is_utf8(Bytes text);

}  // namespace switchyard
