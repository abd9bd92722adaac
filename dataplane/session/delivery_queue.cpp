#include "dataplane/session/delivery_queue.h"

#include <algorithm>

namespace switchyard {

using mqtt::PacketType;

bool DeliveryQueue::acknowledge(PacketType type, std::uint16_t packet_id, bool failed) {
  const std::uint32_t index = index_of(packet_id);
  if (packet_id == 0 || index >= in_flight_.size()) return false;
  Delivery& delivery = in_flight_[index];
  const bool fits =
      delivery.stage != Delivery::Stage::finished &&
      (type == PacketType::puback) == (delivery.terms.qos == mqtt::Qos::at_least_once) &&
      (type != PacketType::pubcomp || delivery.stage == Delivery::Stage::released);
  if (!fits) return false;
  if (type == PacketType::pubrec && !failed) {
    // MQTT-4.3.3-6: from here on only the PUBREL may be sent again.
    release(delivery);
  } else {
    finish(index, failed ? Fate::refused : Fate::acknowledged);
  }
  return true;
}

std::size_t DeliveryQueue::acknowledge_oldest(Bytes& bytes) {
  constexpr Bytes kHeader = "\x40\x02";
  constexpr std::size_t kSize = 4;
  const std::size_t most = std::min<std::size_t>(sent_, bytes.size() / kSize);
  std::size_t freed = 0;
  std::uint32_t count = 0;
  for (const char* packet = bytes.data(); count < most; ++count, packet += kSize) {
    const Delivery& delivery = in_flight_[count];
    if (Bytes(packet, kHeader.size()) != kHeader ||
        mqtt::load_u16(packet + kHeader.size()) != id_at(count) ||
        delivery.terms.qos != mqtt::Qos::at_least_once ||
        delivery.stage != Delivery::Stage::published) {
      break;
    }
    freed += delivery.message.footprint();
  }
  if (observer_ != nullptr) dismiss_acknowledged(count);

  bytes.remove_prefix(count * kSize);
  bytes_ -= freed;
  unacknowledged_ -= count;
  pop_finished(count);
  return count;
}

void DeliveryQueue::dismiss_acknowledged(std::uint32_t count) {
  for (std::uint32_t first = 0, end = 0; first < count; first = end) {
    const std::uint32_t number = in_flight_[first].number;
    for (; end < count && in_flight_[end].custody == Custody::stored &&
           in_flight_[end].number == number + (end - first);
         ++end)
      in_flight_[end].custody = Custody::none;
    end != first ? observer_->acknowledged(number, end - first)
                 : dismiss(in_flight_[end++], Fate::acknowledged);
  }
}

void DeliveryQueue::reserve() {
  const std::uint16_t packet_id = id_at(static_cast<std::uint32_t>(in_flight_.size()));
  Delivery& delivery = in_flight_.push(std::move(waiting_.front()));
  waiting_.pop();
  delivery.is_unsent = true;
  observer_->launched(delivery, packet_id);
}

bool DeliveryQueue::restore(const Delivery& delivery, std::uint16_t packet_id) {
  if (in_flight_.empty()) first_position_ = packet_id - 1U;
  if (index_of(packet_id) < in_flight_.size()) return false;
  while (in_flight_.size() < index_of(packet_id))
    in_flight_.push({.stage = Delivery::Stage::finished});
  bytes_ += in_flight_.push(delivery).message.footprint();
  return true;
}

Delivery* DeliveryQueue::resend(std::uint16_t& packet_id) {
  while (!in_flight_.empty() && has_unsent_in_flight()) {
    const std::uint32_t index = sent_++;
    Delivery& delivery = in_flight_[index];
    if (delivery.stage == Delivery::Stage::finished) continue;
    ++unacknowledged_;
    if (delivery.handed_over) {
      finish(index, Fate::dropped);
      continue;
    }
    packet_id = id_at(index);
    return &delivery;
  }
  return nullptr;
}

void DeliveryQueue::start_afresh() {
  for (std::size_t index = 0; index < in_flight_.size(); ++index) {
    Delivery& delivery = in_flight_[index];
    delivery.is_unsent = true;
    if (delivery.stage != Delivery::Stage::released) continue;
    dismiss(delivery, Fate::dropped);
    delivery.stage = Delivery::Stage::finished;
  }
  pop_finished(0);
}

std::size_t DeliveryQueue::count_undelivered() {
  std::size_t count = deferred_.size() + waiting_.size();
  for (std::size_t index = 0; index < in_flight_.size(); ++index) {
    const Delivery& delivery = in_flight_[index];
    if (delivery.stage == Delivery::Stage::published && !delivery.handed_over) ++count;
  }
  return count;
}

void DeliveryQueue::clear() {
  deferred_.clear();
  waiting_.clear();
  in_flight_.clear();
  bytes_ = sent_ = unacknowledged_ = 0;
}

void DeliveryQueue::release_message(Delivery& delivery) {
  bytes_ -= delivery.message.footprint();
  delivery.message = {};
}

void DeliveryQueue::release(Delivery& delivery) {
  if (delivery.custody != Custody::none) observer_->released(delivery);
  delivery.stage = Delivery::Stage::released;
  release_message(delivery);
}

void DeliveryQueue::finish(std::uint32_t index, Fate fate) {
  dismiss(in_flight_[index], fate);
  release_message(in_flight_[index]);
  in_flight_[index].stage = Delivery::Stage::finished;
  if (index < sent_) --unacknowledged_;
  pop_finished(0);
}

// Removes the oldest `count`, and those behind them that only kept their place.
void DeliveryQueue::pop_finished(std::uint32_t count) {
  while (count < in_flight_.size() && in_flight_[count].stage == Delivery::Stage::finished) ++count;
  if (count == 0) return;
  in_flight_.pop(count);
  first_position_ = id_at(count) - 1U;
  sent_ -= std::min(sent_, count);
}

}  // namespace switchyard
