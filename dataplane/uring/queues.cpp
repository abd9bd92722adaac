#include "dataplane/uring/queues.h"

#include <sys/mman.h>

#include <cerrno>
#include <numeric>

namespace switchyard::uring {
namespace {

constexpr unsigned kMostEntries = 1024;
constexpr unsigned kFewestEntries = 16;
constexpr std::size_t kHugePage = 2 * kMiB;
constexpr std::size_t kBufferBytes = Queues::kBuffers * Queues::kBufferSize;
// The buffers start on a huge page, and their ring follows them.
constexpr std::size_t kMappingBytes =
    kHugePage + kBufferBytes + Queues::kBuffers * sizeof(io_uring_buf);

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
  if (mapping_ != nullptr) munmap(mapping_, kMappingBytes);
}

Result<> Queues::open() {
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

  void* const mapping =
      mmap(nullptr, kMappingBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return system_error("cannot map receive buffers", errno);
  mapping_ = mapping;
  buffers_ = static_cast<char*>(mapping) + -reinterpret_cast<std::uintptr_t>(mapping) % kHugePage;
  madvise(buffers_, kBufferBytes, MADV_HUGEPAGE);
  // Touched now, so that no early message waits for a page fault.
  madvise(buffers_, kBufferBytes, MADV_POPULATE_WRITE);
  buffer_ring_ = reinterpret_cast<io_uring_buf_ring*>(buffers_ + kBufferBytes);

  io_uring_buf_reg registration{};
  registration.ring_addr = reinterpret_cast<std::uintptr_t>(buffer_ring_);
  registration.ring_entries = kBuffers;
  registration.bgid = kBufferGroup;
  result = io_uring_register_buf_ring(&ring_, &registration, 0);
  if (result < 0) return refusal(-result);
  claimed_.resize(kBuffers);
  std::iota(claimed_.begin(), claimed_.end(), 0);
  recycle_buffers();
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

void Queues::submit_and_wait(io::Wait wait) {
  if (wait.timeout > Duration::zero()) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(wait.timeout);
    __kernel_timespec timeout{seconds.count(), (wait.timeout - seconds).count()};
    io_uring_cqe* first = nullptr;
    io_uring_submit_and_wait_timeout(&ring_, &first, wait.events, &timeout, nullptr);
  } else if (io_uring_sq_ready(&ring_) != 0 || has_deferred_work()) {
    io_uring_submit_and_get_events(&ring_);
  }
  // Recent kernels do only twenty pieces of deferred work a call.
  for (int calls = 0; calls < 8 && has_deferred_work() && io_uring_cq_ready(&ring_) < kBuffers / 4;
       ++calls) {
    io_uring_get_events(&ring_);
  }
}

Bytes Queues::claim_buffer(const Completion& completion) {
  if ((completion.flags & IORING_CQE_F_BUFFER) == 0) return {};
  const auto buffer = static_cast<std::uint16_t>(completion.flags >> IORING_CQE_BUFFER_SHIFT);
  claimed_.push_back(buffer);
  return {buffers_ + buffer * kBufferSize,
          static_cast<std::size_t>(std::max(completion.result, 0))};
}

void Queues::recycle_buffers() {
  // Not io_uring_buf_ring_add: in C++ some releases of the header put the array at a wrong offset.
  auto* const entries = reinterpret_cast<io_uring_buf*>(buffer_ring_);
  unsigned tail = buffer_ring_->tail;
  for (const std::uint16_t buffer : claimed_) {
    io_uring_buf& entry = entries[tail++ % kBuffers];
    entry.addr = reinterpret_cast<std::uintptr_t>(buffers_ + buffer * kBufferSize);
    entry.len = kBufferSize;
    entry.bid = buffer;
  }
  io_uring_buf_ring_advance(buffer_ring_, static_cast<int>(claimed_.size()));
  claimed_.clear();
}

}  // namespace switchyard::uring
