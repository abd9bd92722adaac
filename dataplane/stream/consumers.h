// A subscription's consumers: which have room, and which one each key or partition is assigned to.
// The owning shard's thread only.
#pragma once

#include <deque>
#include <vector>

#include "dataplane/stream/ack_history.h"
#include "dataplane/stream/context.h"

namespace switchyard::stream {

namespace on {
struct Open;
struct Due;
}  // namespace on

struct Consumer : Hook<on::Open>, Hook<on::Due> {
  bool has_room() const {
    return is_member && !has_suspect && held < credit.slots && held_bytes < credit.bytes;
  }
  // How many other deliveries it would hold beside a suspect. Each pull counts separately.
  std::uint32_t busy_with() const { return id == kPuller ? held : live; }

  ConsumerId id = 0;
  std::uint64_t salt = 0;
  Credit credit;
  std::uint32_t held = 0;  // Deliveries that it has not settled.
  std::uint32_t live = 0;  // Those of them whose deadline has not passed.
  std::size_t held_bytes = 0;
  bool is_member = false;
  bool has_left = false;
  bool has_suspect = false;  // It gets nothing else meanwhile.
  AckHistory history;
  Queue queue;  // The next message of each chain that is assigned to it.
};

class Consumers {
 public:
  explicit Consumers(Context& context) : context_(context), all_(1) {}

  Consumer& operator[](ConsumerId id) { return all_[id]; }
  const std::vector<ConsumerId>& members() const { return members_; }  // Oldest first.

  // Nothing when the subscription can take no other.
  std::optional<ConsumerId> join(Credit credit);
  // Lets the puller take this much from now on. False if it is not a member and cannot be one.
  bool grant_puller(Credit credit);
  // Stops deliveries to the consumer.
  void retire(Consumer& consumer);
  // As `retire`, and its id is free once it has settled all its deliveries.
  void leave(Consumer& consumer);

  void charge(Consumer& consumer, DeliveryTag tag);
  void refund(Consumer& consumer, DeliveryTag tag);
  void set_has_suspect(Consumer& consumer, bool has_suspect);

  // Null while there are no members.
  Consumer* owner_of(std::uint64_t chain);
  // Whether owners may have changed since this was last asked.
  bool take_change() { return std::exchange(has_changed_, false); }

  List<Consumer, on::Open> open;  // Those with room, next in turn first.
  List<Consumer, on::Due> due;    // Those whose own queue may have something to send.

 private:
  bool is_full() const;
  void admit(Consumer& consumer);
  void note_room(Consumer& consumer);
  void note_change();

  Context& context_;
  std::deque<Consumer> all_;
  std::vector<ConsumerId> free_;
  std::vector<ConsumerId> members_;
  std::vector<std::uint16_t> owners_;  // By a key's slot, an index in `members_`, once it is known.
  std::uint64_t joins_ = 0;
  bool has_changed_ = false;
};

}  // namespace switchyard::stream
