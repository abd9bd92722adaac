// The epoll back end, for kernels and containers without io_uring.
#pragma once

#include <memory>

#include "dataplane/base/result.h"
#include "dataplane/io/kernel_transport.h"

namespace switchyard::epoll {

Result<std::unique_ptr<io::Transport>> make_transport(io::KernelSources sources);

}  // namespace switchyard::epoll
