// Starts DPDK's environment, the EAL. The thread that sets up only.
#pragma once

#include <string>

#include "dataplane/dpdk/output_capture.h"

namespace switchyard::dpdk {

// `arguments` are split at white space. The EAL gets no cores of its own: its threads run where the
// calling thread may.
Result<> start_environment(const std::string& arguments, const OutputCapture& output);

}  // namespace switchyard::dpdk
