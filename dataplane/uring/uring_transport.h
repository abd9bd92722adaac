// The io_uring back end. Make it on the thread that will use it.
#pragma once

#include <memory>

#include "dataplane/base/result.h"
#include "dataplane/io/kernel_transport.h"
#include "dataplane/uring/receive_buffers.h"

namespace switchyard::uring {

// The error says why this kernel or container cannot run it.
Result<std::unique_ptr<io::Transport>> make_transport(io::KernelSources sources,
                                                      BufferUse preferred = BufferUse::packed);

}  // namespace switchyard::uring
