#include "dataplane/uring/queues.h"

#include <cerrno>

namespace switchyard::uring {
namespace {

constexpr unsigned kMostEntries = 1024;
constexpr unsigned kFewestEntries = 16;
constexpr unsigned kCompletionsATurn = 256;

Error refusal(int number) {
  const char* const advice =
      number == EINVAL   ? " (Linux 6.1 or later is needed)"
      : number == ENOMEM ? " (raise the locked-memory limit, ulimit -l)"
      : number == EPERM || number == ENOSYS
          ? " (a container's seccomp profile or kernel.io_uring_disabled may block it)"
          : "";
  return {system_error("cannot set up io_uring", number).message + advice};
}

}  // namespace

Queues::~Queues() {
  if (is_open_) io_uring_queue_exit(&ring_);
}

Result<> Queues::open(BufferUse preferred) {
  // Deferred task work came with Linux 6.1, after multishot receive and buffer rings, so a kernel
  // that takes these flags has all that is used here. A low memlock limit gets a smaller ring.
  int result = -ENOMEM;
  for (unsigned entries = kMostEntries; result == -ENOMEM && entries >= kFewestEntries;
       entries /= 2) {
    io_uring_params parameters{};
    parameters.flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                       IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_SUBMIT_ALL | IORING_SETUP_CQSIZE;
    parameters.cq_entries = 4 * entries;
    result = io_uring_queue_init_params(entries, &ring_, &parameters);
  }
  if (result < 0) return refusal(-result);
  is_open_ = true;

  result = buffers_.provide(ring_, preferred);
  if (result == -EINVAL) result = buffers_.provide(ring_, BufferUse::whole);
  if (result < 0) return refusal(-result);
  return {};
}

io_uring_sqe& Queues::next_entry() {
  for (;;) {
    if (io_uring_sqe* const entry = io_uring_get_sqe(&ring_)) return *entry;
    submit();
  }
}

void Queues::submit() {
  // Completions that do not fit wait in the kernel, so only a lack of memory can refuse this.
  const int result = io_uring_submit(&ring_);
  SWITCHYARD_ASSERT(result >= 0 || result == -EINTR || result == -EAGAIN || result == -EBUSY);
}

bool Queues::has_deferred_work() const {
  return (IO_URING_READ_ONCE(*ring_.sq.kflags) & (IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW)) != 0;
}

void Queues::submit_and_wait(Duration wait) {
  if (wait > Duration::zero()) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(wait);
    __kernel_timespec timeout{seconds.count(), (wait - seconds).count()};
    io_uring_cqe* first = nullptr;
    io_uring_submit_and_wait_timeout(&ring_, &first, 1, &timeout, nullptr);
  } else if (io_uring_sq_ready(&ring_) != 0 || has_deferred_work()) {
    io_uring_submit_and_get_events(&ring_);
  }
  // Recent kernels do only twenty pieces of deferred work a call.
  for (int calls = 0;
       calls < 16 && has_deferred_work() && io_uring_cq_ready(&ring_) < kCompletionsATurn;
       ++calls) {
    io_uring_get_events(&ring_);
  }
}

}  // namespace switchyard::uring
