// The bytes that wait to go to one connection, in wire form. Small things are copied into chunks,
// and large payloads lent. It holds no memory while it is empty. One shard's thread only.
#pragma once

#include <sys/uio.h>

#include <cstdint>
#include <span>

#include "dataplane/base/pool.h"
#include "dataplane/message/message.h"

namespace switchyard {

class Output {
 public:
  explicit Output(Pool& pool) : pool_(pool) {}
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() { clear(); }

  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  // Without the lent bytes that the session's queue counts.
  std::size_t own_size() const { return size_ - queued_size_; }

  // Adds `size` contiguous bytes for the caller to fill.
  char* extend(std::size_t size) {
    if (size > static_cast<std::size_t>(limit_ - cursor_)) [[unlikely]]
      add_chunk(size);
    size_ += size;
    return std::exchange(cursor_, cursor_ + size);
  }
  void append(Bytes bytes) { put(extend(bytes.size()), bytes); }
  // `bytes` lie inside `owner`, which is kept until they have been sent.
  void lend(const Message& owner, Bytes bytes, bool stays_queued = false);

  // Points `parts` at the first bytes, and returns those that it used.
  std::span<iovec> gather(std::span<iovec> parts);
  void consume(std::size_t size);
  void clear() { consume(size_); }

 private:
  struct Chunk {
    Chunk* next;
    const char* begin;
    const char* end;  // The last chunk's is brought up to `cursor_` by `seal`.
    std::size_t block_size;
    Message lender;
    bool stays_queued;
  };

  void add_chunk(std::size_t size);
  void link(std::size_t block_size);
  void seal();

  char* cursor_ = nullptr;
  char* limit_ = nullptr;
  std::size_t size_ = 0;
  std::size_t queued_size_ = 0;
  Pool& pool_;
  Chunk* first_ = nullptr;
  Chunk* last_ = nullptr;
  std::size_t last_send_size_ = 0;  // The best guess at the next.
};

}  // namespace switchyard
