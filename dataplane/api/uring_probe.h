// Whether this process could run the io_uring back end. Any thread.
#pragma once

#include "dataplane/base/result.h"

namespace switchyard {

// The error says why not.
Result<> probe_io_uring();

}  // namespace switchyard
