// The deliveries that await an acknowledgement and whose deadline has not passed, oldest first. The
// owning shard's thread only.
#pragma once

#include <deque>

#include "dataplane/stream/pending.h"

namespace switchyard::stream {

struct Lease : Hook<Lease> {
  std::uint64_t id = 0;
  Instant since;
  Pending* message = nullptr;  // Null once a seek has made it void.
  ConsumerId consumer = 0;
  std::uint32_t pull = 0;  // The puller's: the number of the pull that took it.
  bool is_open = false;
  bool is_trial = false;  // Its message is a suspect, and is the consumer's only delivery.
};

class Leases {
 public:
  // Ids count on from `seed`, so that an id from another run matches no lease.
  explicit Leases(std::uint64_t seed) : serial_(seed) {}

  bool is_full() const { return free_.empty() && slots_.size() == kMost; }
  Lease* oldest() const { return open_.first(); }
  Lease& of(const Pending& message) { return slots_[message.lease]; }
  Lease* find(std::uint64_t id) {
    if (id % kMost >= slots_.size()) return nullptr;
    Lease& lease = slots_[id % kMost];
    return lease.is_open && lease.id == id ? &lease : nullptr;
  }

  Lease& open(Pending& message, ConsumerId consumer, Instant now) {
    if (free_.empty()) {
      free_.push_back(slots_.emplace_back());
      slots_.back().id = slots_.size() - 1;
    }
    Lease& lease = *free_.last();
    message.lease = static_cast<std::uint32_t>(lease.id % kMost);
    lease.id = ++serial_ * kMost + message.lease;
    lease.since = now;
    lease.message = &message;
    lease.consumer = consumer;
    lease.is_open = true;
    open_.push_back(lease);
    return lease;
  }
  void close(Lease& lease) {
    lease.is_open = false;
    free_.push_back(lease);
  }

  // Gives back its memory if none is open.
  void shrink() {
    if (open_.empty()) slots_.clear();
  }

 private:
  static constexpr std::uint64_t kMost = 1 << 18;

  std::deque<Lease> slots_;
  List<Lease, Lease> open_;
  List<Lease, Lease> free_;
  std::uint64_t serial_;
};

}  // namespace switchyard::stream
