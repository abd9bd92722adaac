// One subscriber's rings: the messages that wait to be sent, and those that are in flight at QoS 1
// or 2. They belong to the session, and outlast a connection. One shard's thread only.
#pragma once

#include <cstdint>
#include <memory>

#include "dataplane/base/ring.h"
#include "dataplane/message/message.h"

namespace switchyard {

// How one subscriber is to get a message.
struct Terms {
  std::uint32_t subscription_id = 0;
  mqtt::Qos qos = mqtt::Qos::at_most_once;
  bool retain = false;
};

// Who must be told what becomes of a delivery.
enum class Custody : std::uint8_t {
  none,
  stored,  // The state log.
  leased,  // A named subscription.
};

enum class Fate : std::uint8_t { acknowledged, refused, dropped };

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
  Custody custody = Custody::none;
  bool is_unsent = false;    // It has a packet id, but has never been on the wire.
  std::uint32_t number = 0;  // By which its custodian knows it.
};

// Told about deliveries that are in someone's custody. It must not change the queue.
class DeliveryObserver {
 public:
  virtual ~DeliveryObserver() = default;
  virtual void launched(const Delivery& delivery, std::uint16_t packet_id) = 0;
  virtual void released(const Delivery& delivery) = 0;
  virtual void finished(const Delivery& delivery, Fate fate) = 0;
  // In place of `finished`, for stored deliveries whose numbers follow one another.
  virtual void acknowledged(std::uint32_t first_number, std::uint32_t count) = 0;
};

class DeliveryQueue {
 public:
  explicit DeliveryQueue(Pool& pool) : deferred_(pool), waiting_(pool), in_flight_(pool) {}

  std::size_t bytes() const { return bytes_; }
  std::size_t size() const { return deferred_.size() + waiting_.size() + in_flight_.size(); }
  // True when a new message would be the next to go.
  bool is_caught_up() const { return waiting_.empty() && !has_unsent_in_flight() && !has_spilled_; }
  // Whether it goes on in a backlog.
  bool has_spilled() const { return has_spilled_; }
  void set_spilled(bool on) { has_spilled_ = on; }

  // A queue needs one before it is given a delivery in custody.
  bool has_observer() const { return observer_ != nullptr; }
  void set_observer(std::unique_ptr<DeliveryObserver> observer) { observer_ = std::move(observer); }
  // Ends the custody of a delivery. Call it for one that was taken and will not be launched.
  void dismiss(Delivery& delivery, Fate fate) {
    if (delivery.custody == Custody::none) return;
    observer_->finished(delivery, fate);
    delivery.custody = Custody::none;
  }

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

  // A lease would only come back, and out of its order.
  bool can_evict() { return has_waiting() && next_waiting().custody != Custody::leased; }
  void drop_waiting() {
    dismiss(waiting_.front(), Fate::dropped);
    take_waiting();
  }

  // Deferred messages count as queued, but others may still be put in front of them.
  void defer(Delivery delivery) {
    bytes_ += delivery.message.footprint();
    deferred_.push(std::move(delivery));
  }
  // `take` gets each, to put it back as waiting.
  template <typename Take>
  void release_deferred(Take take) {
    for (; !deferred_.empty(); deferred_.pop()) {
      bytes_ -= deferred_.front().message.footprint();
      take(std::move(deferred_.front()));
    }
  }

  // Packet ids are handed out in turn, so that an id gives its place in the ring at once.
  bool has_window(std::size_t window) const { return unacknowledged_ < window; }
  bool can_launch(std::size_t window, std::size_t count = 1) const {
    return unacknowledged_ + count <= window && in_flight_.size() + count <= kPacketIds;
  }
  std::uint16_t next_packet_id() const { return id_at(sent_); }
  // Notes a message as sent with that id.
  void launch(Delivery delivery) {
    if (delivery.custody != Custody::none) observer_->launched(delivery, next_packet_id());
    launch_unobserved(std::move(delivery));
  }
  void launch_unobserved(Delivery delivery) {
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
  // Gives the next waiting message a packet id, and leaves it for `resend`.
  bool can_reserve(std::size_t window) const {
    return can_launch(window) && unacknowledged_ + in_flight_.size() - sent_ < window;
  }
  void reserve();
  // Puts back a delivery that was in flight before a restart. False if its id does not follow on.
  bool restore(const Delivery& delivery, std::uint16_t packet_id);
  static std::uint16_t id_after(std::uint16_t packet_id) {
    return packet_id == kPacketIds ? 1 : static_cast<std::uint16_t>(packet_id + 1);
  }

  // Takes the four-byte PUBACKs at the front of `bytes` that answer the oldest messages in turn, as
  // nearly all do, and returns how many.
  std::size_t acknowledge_oldest(Bytes& bytes);
  // Whether a PUBLISH with this id has gone out on this connection, and has had no answer.
  bool awaits_answer(std::uint16_t packet_id) {
    const std::uint32_t index = index_of(packet_id);
    return index < sent_ && in_flight_[index].stage == Delivery::Stage::published;
  }
  // False when the acknowledgement fits nothing in flight. After a PUBREC that it accepts without
  // `failed`, the caller owes a PUBREL.
  bool acknowledge(mqtt::PacketType type, std::uint16_t packet_id, bool failed);

  // A new connection has been sent nothing, so all that is in flight goes again, first.
  void rewind() { sent_ = unacknowledged_ = 0; }
  // For a client that has forgotten its session: nothing is a repeat to it, or awaits its PUBCOMP.
  void start_afresh();
  bool awaits_answers() const { return sent_ != 0; }
  bool has_unsent_in_flight() const { return sent_ != in_flight_.size(); }
  // The next to send again, with its packet id, or null. Each call counts it as sent.
  Delivery* resend(std::uint16_t& packet_id);
  void abandon(std::uint16_t packet_id) { finish(index_of(packet_id), Fate::dropped); }

  // Gives `take` each delivery that is waiting or in flight at QoS 1, oldest first, and removes
  // those for which it returns true. A QoS 2 message in flight is bound to this subscriber.
  template <typename Take>
  void remove_if(Take take) {
    for (std::size_t index = 0; index < in_flight_.size(); ++index) {
      Delivery& delivery = in_flight_[index];
      if (delivery.terms.qos == mqtt::Qos::at_least_once && delivery.message && take(delivery)) {
        dismiss(delivery, Fate::dropped);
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
          take(delivery, true)) {
        release(delivery);
      }
    }
    const auto take_other = [&](Delivery& delivery) { return take(delivery, false); };
    remove_if(take_other);
    remove_from(deferred_, take_other);
  }

  // Gives `visit` each delivery with its packet id, or 0 if it has none yet.
  template <typename Visit>
  void for_each(Visit visit) {
    for (std::uint32_t index = 0; index < in_flight_.size(); ++index)
      visit(in_flight_[index], id_at(index));
    for (Ring<Delivery>* const ring : {&waiting_, &deferred_}) {
      for (std::size_t index = 0; index < ring->size(); ++index) visit((*ring)[index], 0);
    }
  }
  // How many messages would be lost with this queue, those handed to another subscriber apart.
  std::size_t count_undelivered();
  // The observer is not told.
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
      if (take(delivery)) {
        dismiss(delivery, Fate::dropped);
        release_message(delivery);
      } else {
        ring.push(std::move(delivery));
      }
    }
  }
  void dismiss_acknowledged(std::uint32_t count);
  void pop_finished(std::uint32_t count);
  void release_message(Delivery& delivery);
  void release(Delivery& delivery);
  void finish(std::uint32_t index, Fate fate);

  Ring<Delivery> deferred_;
  Ring<Delivery> waiting_;
  Ring<Delivery> in_flight_;
  std::size_t bytes_ = 0;
  std::uint32_t first_position_ = 0;  // The packet id of the oldest in flight, less one.
  std::uint32_t sent_ = 0;            // How many of those in flight this connection has been sent.
  std::uint32_t unacknowledged_ = 0;  // How many of those are not finished.
  bool has_spilled_ = false;
  std::unique_ptr<DeliveryObserver> observer_;
};

}  // namespace switchyard
