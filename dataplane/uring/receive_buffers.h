// The ring of buffers that the kernel receives into. Its maker's thread only.
#pragma once

#include <liburing.h>

#include <cstdint>
#include <vector>

#include "dataplane/base/bytes.h"
#include "dataplane/base/huge_pages.h"

namespace switchyard::uring {

enum class BufferUse : std::uint8_t {
  // Receives follow one another within a buffer (Linux 6.12). A pool small enough to stay in the
  // core's own cache then serves a few fast senders and thousands of slow ones alike.
  packed,
  // Each receive takes a whole buffer, so there must be many.
  whole,
};

class ReceiveBuffers {
 public:
  static constexpr std::uint16_t kGroup = 0;

  // Returns 0, or a negative error number.
  int provide(io_uring& ring, BufferUse use);

  // The bytes that a receive brought, valid until `recycle`. Every completion of a receive must
  // come here, in order.
  Bytes claim(std::int32_t result, std::uint32_t flags);
  void recycle();

 private:
  HugePages memory_;
  char* buffers_ = nullptr;
  bool packed_ = false;
  std::uint32_t count_ = 0;
  std::uint32_t size_ = 0;
  std::uint32_t filled_ = 0;  // Of the buffer that the kernel is packing.
  io_uring_buf_ring* ring_ = nullptr;
  std::vector<std::uint16_t> spent_;
};

}  // namespace switchyard::uring
