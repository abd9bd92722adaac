// One io_uring instance, and the ring of buffers that it receives into. Its maker's thread only.
#pragma once

#include <liburing.h>

#include <cstdint>

#include "dataplane/base/bytes.h"
#include "dataplane/base/result.h"
#include "dataplane/io/transport.h"
#include "dataplane/uring/receive_buffers.h"

namespace switchyard::uring {

struct Completion {
  std::uint64_t tag;
  std::int32_t result;
  std::uint32_t flags;

  bool is_last() const { return (flags & IORING_CQE_F_MORE) == 0; }
};

class Queues {
 public:
  Queues() = default;
  Queues(const Queues&) = delete;
  Queues& operator=(const Queues&) = delete;
  ~Queues();

  // Falls back from `preferred` to whole buffers where the kernel lacks it.
  Result<> open(BufferUse preferred);

  ReceiveBuffers& buffers() { return buffers_; }

  // An entry for the caller to prepare; then it sets `user_data`.
  io_uring_sqe& next_entry();
  // Starts what has been prepared. Work that can finish at once has finished on return.
  void submit();
  // The same, and also does the receives that the kernel has put off, waiting if there are none.
  void submit_and_wait(Duration wait);

  template <typename Handle>
  void reap(Handle handle) {
    unsigned head = 0;
    unsigned count = 0;
    io_uring_cqe* entry = nullptr;
    io_uring_for_each_cqe(&ring_, head, entry) {
      handle(Completion{entry->user_data, entry->res, entry->flags});
      ++count;
    }
    io_uring_cq_advance(&ring_, count);
  }

 private:
  bool has_deferred_work() const;

  io_uring ring_{};
  bool is_open_ = false;
  ReceiveBuffers buffers_;
};

}  // namespace switchyard::uring
