#include "dataplane/api/uring_probe.h"

#include "dataplane/uring/queues.h"

namespace switchyard {

Result<> probe_io_uring() { return uring::Queues().open(uring::BufferUse::packed); }

}  // namespace switchyard
