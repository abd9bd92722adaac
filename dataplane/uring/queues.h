// One io_uring instance, and the ring of buffers that it receives into. Its maker's thread only.
#pragma once

#include <liburing.h>

#include <cstdint>
#include <vector>

#include "dataplane/base/bytes.h"
#include "dataplane/base/result.h"
#include "dataplane/io/transport.h"

namespace switchyard::uring {

struct Completion {
  std::uint64_t tag;
  std::int32_t result;
  std::uint32_t flags;

  bool is_last() const { return (flags & IORING_CQE_F_MORE) == 0; }
};

class Queues {
 public:
  static constexpr unsigned kBuffers = 512;
  static constexpr std::size_t kBufferSize = 32 * kKiB;
  static constexpr std::uint16_t kBufferGroup = 0;

  Queues() = default;
  Queues(const Queues&) = delete;
  Queues& operator=(const Queues&) = delete;
  ~Queues();

  Result<> open();

  // An entry for the caller to prepare; then it sets `user_data`.
  io_uring_sqe& next_entry();
  // Starts what has been prepared. Work that can finish at once has finished on return.
  void submit();
  // The same, and also does the receives that the kernel has put off, waiting if there are none.
  void submit_and_wait(io::Wait wait);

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

  // The bytes that a receive brought. They stay valid until `recycle_buffers`.
  Bytes claim_buffer(const Completion& completion);
  void recycle_buffers();

 private:
  bool has_deferred_work() const;

  io_uring ring_{};
  bool is_open_ = false;
  void* mapping_ = nullptr;
  char* buffers_ = nullptr;
  io_uring_buf_ring* buffer_ring_ = nullptr;
  std::vector<std::uint16_t> claimed_;
};

}  // namespace switchyard::uring
