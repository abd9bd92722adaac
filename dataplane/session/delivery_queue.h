// One subscriber's rings: the messages that wait to be sent, and those that are in flight at QoS 1
// or 2. They belong to the session, and outlast a connection. One shard's thread only.
#pragma once

#include <cstdint>

#include "dataplane/base/ring.h"
#include "dataplane/session/message.h"

namespace switchyard {

// How one subscriber is to get a message.
struct Terms {
  std::uint32_t subscription_id = 0;
  mqtt::Qos qos = mqtt::Qos::at_most_once;
  bool retain = false;
};

struct Delivery {
  enum class Stage : std::uint8_t {
    published,  // Awaits PUBACK or PUBREC.
    released,   // Awaits PUBCOMP.
    finished,   // Only keeps its place, behind an older one.
  };

  Message message;  // None in flight when it can never be sent again.
  Terms terms;
  Stage stage = Stage::published;
  bool handed_over = false;  // To another member of its shared group.
};

class DeliveryQueue {
 public:
  explicit DeliveryQueue(Pool& pool) : deferred_(pool), waiting_(pool), in_flight_(pool) {}

  std::size_t bytes() const { return bytes_; }
  std::size_t size() const { return deferred_.size() + waiting_.size() + in_flight_.size(); }
  // True when a new message would be the next to go.
  bool is_caught_up() const { return waiting_.empty() && !has_unsent_in_flight(); }

  bool has_waiting() const { return !waiting_.empty(); }
  Delivery& next_waiting() { return waiting_.front(); }
  void add_waiting(Delivery delivery) {
    bytes_ += delivery.message.footprint();
    waiting_.push(std::move(delivery));
  }
  Delivery take_waiting() {
    Delivery delivery = std::move(waiting_.front());
    waiting_.pop();
    bytes_ -= delivery.message.footprint();
    return delivery;
  }

  // Deferred messages count as queued, but others may still be put in front of them.
  void defer(Delivery delivery) {
    bytes_ += delivery.message.footprint();
    deferred_.push(std::move(delivery));
  }
  template <typename Visit>
  void release_deferred(Visit visit) {
    for (; !deferred_.empty(); deferred_.pop())
      visit(waiting_.push(std::move(deferred_.front())).message);
  }

  // Packet ids are handed out in turn, so that an id gives its place in the ring at once.
  bool has_window(std::size_t window) const { return unacknowledged_ < window; }
  bool can_launch(std::size_t window, std::size_t count = 1) const {
    return unacknowledged_ + count <= window && in_flight_.size() + count <= kPacketIds;
  }
  std::uint16_t next_packet_id() const { return id_at(sent_); }
  // Notes a message as sent with that id.
  void launch(Delivery delivery) {
    bytes_ += delivery.message.footprint();
    in_flight_.push(std::move(delivery));
    ++unacknowledged_;
    ++sent_;
  }

  void launch_without_copies(Terms terms, std::uint32_t count) {
    in_flight_.push_many(count, [=] { return Delivery{{}, terms}; });
    unacknowledged_ += count;
    sent_ += count;
  }
  static std::uint16_t id_after(std::uint16_t packet_id) {
    return packet_id == kPacketIds ? 1 : static_cast<std::uint16_t>(packet_id + 1);
  }

  // Takes the four-byte PUBACKs at the front of `bytes` that answer the oldest messages in turn, as
  // nearly all do, and returns how many.
  std::size_t acknowledge_oldest(Bytes& bytes);
  // False when the acknowledgement fits nothing in flight. After a PUBREC that it accepts without
  // `failed`, the caller owes a PUBREL.
  bool acknowledge(mqtt::PacketType type, std::uint16_t packet_id, bool failed);

  // A new connection has been sent nothing, so all that is in flight goes again, first.
  void rewind() { sent_ = unacknowledged_ = 0; }
  bool has_unsent_in_flight() const { return sent_ != in_flight_.size(); }
  // The next to send again, with its packet id, or null. Each call counts it as sent.
  Delivery* resend(std::uint16_t& packet_id);
  void abandon(std::uint16_t packet_id) { finish(index_of(packet_id)); }

  // Gives `take` each message that is waiting or in flight at QoS 1, oldest first, and removes
  // those for which it returns true. A QoS 2 message in flight is bound to this subscriber.
  template <typename Take>
  void remove_if(Take take) {
    for (std::size_t index = 0; index < in_flight_.size(); ++index) {
      Delivery& delivery = in_flight_[index];
      if (delivery.terms.qos == mqtt::Qos::at_least_once && delivery.message &&
          take(delivery.message)) {
        release_message(delivery);
        delivery.handed_over = true;
      }
    }
    remove_from(waiting_, take);
  }

  // The same for every message, so that none of those is ever sent again. `take` is also told
  // whether the message is in flight at QoS 2. Then only its PUBREL stays, which frees the id.
  template <typename Take>
  void withdraw_if(Take take) {
    for (std::size_t index = 0; index < in_flight_.size(); ++index) {
      Delivery& delivery = in_flight_[index];
      if (delivery.terms.qos == mqtt::Qos::exactly_once && delivery.message &&
          take(delivery.message, true)) {
        release_message(delivery);
        delivery.stage = Delivery::Stage::released;
      }
    }
    const auto take_other = [&](const Message& message) { return take(message, false); };
    remove_if(take_other);
    remove_from(deferred_, take_other);
  }

  // How many messages would be lost with this queue, those handed to another subscriber apart.
  std::size_t count_undelivered();
  void clear();

 private:
  static constexpr std::uint32_t kPacketIds = 65535;

  std::uint16_t id_at(std::uint32_t index) const {
    const std::uint32_t position = first_position_ + index;
    return static_cast<std::uint16_t>(1 +
                                      (position >= kPacketIds ? position - kPacketIds : position));
  }
  std::uint32_t index_of(std::uint16_t packet_id) const {
    const std::uint32_t position = packet_id - 1U;
    return position >= first_position_ ? position - first_position_
                                       : position + kPacketIds - first_position_;
  }
  template <typename Take>
  void remove_from(Ring<Delivery>& ring, Take take) {
    for (std::size_t left = ring.size(); left > 0; --left) {
      Delivery delivery = std::move(ring.front());
      ring.pop();
      if (take(delivery.message)) {
        release_message(delivery);
      } else {
        ring.push(std::move(delivery));
      }
    }
  }
  void pop_finished(std::uint32_t count);
  void release_message(Delivery& delivery);
  void finish(std::uint32_t index);

  Ring<Delivery> deferred_;
  Ring<Delivery> waiting_;
  Ring<Delivery> in_flight_;
  std::size_t bytes_ = 0;
  std::uint32_t first_position_ = 0;  // The packet id of the oldest in flight, less one.
  std::uint32_t sent_ = 0;            // How many of those in flight this connection has been sent.
  std::uint32_t unacknowledged_ = 0;  // How many of those are not finished.
};

}  // namespace switchyard
