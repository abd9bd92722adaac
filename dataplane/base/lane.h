// A one-way stream of records between two threads: a single-producer ring, each slot of which
// carries all that the sender wrote in one turn. The sender's memory goes back to the sender.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "dataplane/base/doorbell.h"
#include "dataplane/base/flag_set.h"
#include "dataplane/base/pool.h"

namespace switchyard {

// The part that both threads see, and the receiver's half of the work.
class Lane {
 public:
  // A receiver of many lanes gives each a flag, which the sender raises with its records.
  Lane(Doorbell& sender, Doorbell& receiver, FlagSet* flags = nullptr, std::size_t flag = 0)
      : sender_(sender), receiver_(receiver), flags_(flags), flag_(flag) {}

  // Seq_cst loads and stores here pair with those in LaneSender, and with the doorbells.
  bool has_records() const {
    return published_.load() != consumed_.load(std::memory_order_relaxed);
  }

  // Gives each published record to `receive`, which must not keep it. Returns how many.
  template <typename Receive>
  std::size_t drain(Receive receive) {
    const std::uint64_t published = published_.load();
    std::size_t count = 0;
    for (std::uint64_t at = consumed_.load(std::memory_order_relaxed); at != published; ++at) {
      for (const Block* block = slots_[at % kSlots]; block != nullptr; block = block->next) {
        for (std::size_t offset = 0; offset < block->size; ++count) {
          const auto size = load<std::uint32_t>(block->records() + offset);
          receive(Bytes(block->records() + offset + sizeof size, size));
          offset += sizeof size + size;
        }
      }
    }
    if (count != 0) {
      consumed_.store(published);
      if (sender_waits_.load()) sender_.ring();
    }
    return count;
  }

 private:
  friend class LaneSender;

  static constexpr std::size_t kSlots = 64;

  struct Block {
    Block* next;
    std::uint32_t size;
    std::uint32_t capacity;  // Of the records.

    const char* records() const { return reinterpret_cast<const char*>(this + 1); }
  };

  Doorbell& sender_;
  Doorbell& receiver_;
  FlagSet* const flags_;
  const std::size_t flag_;
  std::atomic<bool> sender_waits_{false};
  alignas(kCacheLine) std::atomic<std::uint64_t> consumed_{0};
  alignas(kCacheLine) std::atomic<std::uint64_t> published_{0};
  std::array<Block*, kSlots> slots_{};
};

// The sender's half. Writing never blocks or drops: while the ring is full, records wait here in
// order. What bounds them is the caller, which stops their sources while the lane is congested.
class LaneSender {
 public:
  // Counts flushes. A record is done once the receiver has handled it.
  using Ticket = std::uint64_t;

  LaneSender(Lane& lane, Pool& pool, std::size_t limit_bytes)
      : lane_(lane), pool_(pool), limit_bytes_(limit_bytes) {}
  LaneSender(const LaneSender&) = delete;
  LaneSender& operator=(const LaneSender&) = delete;
  // The receiver must have stopped.
  ~LaneSender();

  // Writes one record, joined from parts.
  template <typename... Parts>
  void write(Parts... parts) {
    const auto size = static_cast<std::uint32_t>((Bytes(parts).size() + ...));
    char* to = put(extend(sizeof size + size), bytes_of(size));
    ((to = put(to, parts)), ...);
  }

  // Publishes what was written, and takes back what the receiver has finished with. True when
  // either happened. With `watch`, the receiver's progress wakes this thread until it catches up.
  bool flush(bool watch = false) { return !is_idle() && exchange(watch); }
  bool is_idle() const { return first_ == nullptr && reclaimed_ == published_; }
  // Whether the receiver has caught up, and no more than a small block has been written since.
  bool has_only_a_little() const {
    return first_ != nullptr && reclaimed_ == published_ && bytes_ <= kFirstBlockBytes;
  }
  // After that, for a sender that keeps the receiver out and does its work without waking it.
  template <typename Receive>
  void flush_to(Receive receive) {
    publish();
    lane_.drain(receive);
    exchange(false);
  }
  // Whether the receiver has made progress that this thread waits for. Ask after arming the bell.
  bool has_news() const { return waits_ && lane_.consumed_.load() != reclaimed_; }

  bool congested() const { return bytes_ > limit_bytes_; }
  // The ticket of the last record written.
  Ticket ticket() const { return published_ + (first_ != nullptr ? 1 : 0); }
  bool is_published(Ticket ticket) const { return ticket <= published_; }
  bool is_done(Ticket ticket) const { return ticket <= reclaimed_; }

 private:
  using Block = Lane::Block;

  static constexpr std::size_t kFirstBlockBytes = 512;

  char* extend(std::size_t size) {
    if (last_ == nullptr || last_->capacity - last_->size < size) [[unlikely]]
      add_block(size);
    char* const place = const_cast<char*>(last_->records()) + last_->size;
    last_->size += static_cast<std::uint32_t>(size);
    return place;
  }
  void add_block(std::size_t size);
  void free_chain(Block* block);
  void publish();
  bool exchange(bool watch);

  Lane& lane_;
  Pool& pool_;
  const std::size_t limit_bytes_;
  std::size_t bytes_ = 0;
  Block* first_ = nullptr;
  Block* last_ = nullptr;
  std::uint64_t published_ = 0;
  std::uint64_t reclaimed_ = 0;
  bool waits_ = false;
};

}  // namespace switchyard
