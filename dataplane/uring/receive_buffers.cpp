#include "dataplane/uring/receive_buffers.h"

#include <algorithm>
#include <cerrno>
#include <numeric>
#include <utility>

namespace switchyard::uring {
namespace {

constexpr std::size_t kRingBytes = 64 * kKiB;

// IOU_PBUF_RING_INC, which is newer than Debian 12's headers.
constexpr std::uint16_t kPackedFlag = 2;
// The flags follow the group id. Older headers call them padding, and older kernels refuse any.
constexpr std::size_t kFlagsOffset = offsetof(io_uring_buf_reg, bgid) + sizeof(std::uint16_t);

}  // namespace

int ReceiveBuffers::provide(io_uring& ring, BufferUse use) {
  packed_ = use == BufferUse::packed;
  count_ = packed_ ? 4 : 256;
  // The odd size keeps the first lines of whole buffers from sharing cache sets.
  size_ = packed_ ? 64 * kKiB : 16 * kKiB - 5 * kCacheLine;
  memory_ = HugePages(kRingBytes + std::size_t{count_} * size_);
  if (memory_.data() == nullptr) return -errno;
  memory_.populate();  // So that no early message waits for a page fault.
  ring_ = reinterpret_cast<io_uring_buf_ring*>(memory_.data());
  buffers_ = memory_.data() + kRingBytes;

  io_uring_buf_reg registration{};
  registration.ring_addr = reinterpret_cast<std::uintptr_t>(ring_);
  registration.ring_entries = count_;
  registration.bgid = kGroup;
  if (packed_) put(reinterpret_cast<char*>(&registration) + kFlagsOffset, bytes_of(kPackedFlag));
  if (const int result = io_uring_register_buf_ring(&ring, &registration, 0); result < 0)
    return result;
  spent_.resize(count_);
  std::iota(spent_.begin(), spent_.end(), 0);
  recycle();
  return 0;
}

Bytes ReceiveBuffers::claim(std::int32_t result, std::uint32_t flags) {
  if ((flags & IORING_CQE_F_BUFFER) == 0) return {};
  const auto buffer = static_cast<std::uint16_t>(flags >> IORING_CQE_BUFFER_SHIFT);
  const auto size = static_cast<std::uint32_t>(std::max(result, 0));
  const Bytes bytes(buffers_ + std::size_t{buffer} * size_ + filled_, size);
  filled_ += size;
  // IORING_CQE_F_BUF_MORE should say this, but some kernels leave it off at the end of a stream.
  if (!packed_ || filled_ == size_) {
    filled_ = 0;
    spent_.push_back(buffer);
  }
  return bytes;
}

void ReceiveBuffers::recycle() {
  // Not io_uring_buf_ring_add: in C++ some releases of the header put the array at a wrong offset.
  auto* const entries = reinterpret_cast<io_uring_buf*>(ring_);
  unsigned tail = ring_->tail;
  for (const std::uint16_t buffer : spent_) {
    io_uring_buf& entry = entries[tail++ & (count_ - 1)];
    entry.addr = reinterpret_cast<std::uintptr_t>(buffers_ + std::size_t{buffer} * size_);
    entry.len = size_;
    entry.bid = buffer;
  }
  io_uring_buf_ring_advance(ring_, static_cast<int>(spent_.size()));
  spent_.clear();
}

}  // namespace switchyard::uring
