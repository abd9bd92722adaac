#include "dataplane/session/delivery_queue.h"

namespace switchyard {

using mqtt::PacketType;
using Stage = Delivery::Stage;

bool DeliveryQueue::acknowledge(PacketType type, std::uint16_t packet_id, bool failed) {
  const std::uint32_t index = index_of(packet_id);
  if (packet_id == 0 || index >= in_flight_.size()) return false;
  Delivery& delivery = in_flight_[index];
  const bool fits =
      delivery.stage != Stage::finished &&
      (type == PacketType::puback) == (delivery.terms.qos == mqtt::Qos::at_least_once) &&
      (type != PacketType::pubcomp || delivery.stage == Stage::released);
  if (!fits) return false;
  if (type == PacketType::pubrec && !failed) {
    // MQTT-4.3.3-6: from here on only the PUBREL may be sent again.
    delivery.stage = Stage::released;
    release_message(delivery);
  } else {
    finish(index);
  }
  return true;
}

Delivery* DeliveryQueue::resend(std::uint16_t& packet_id) {
  while (sent_ < in_flight_.size()) {
    const std::uint32_t index = sent_++;
    Delivery& delivery = in_flight_[index];
    if (delivery.stage == Stage::finished) continue;
    ++unacknowledged_;
    if (delivery.handed_over) {
      finish(index);
      continue;
    }
    packet_id = id_at(index);
    return &delivery;
  }
  return nullptr;
}

std::size_t DeliveryQueue::count_undelivered() {
  std::size_t count = waiting_.size();
  for (std::size_t index = 0; index < in_flight_.size(); ++index) {
    const Delivery& delivery = in_flight_[index];
    if (delivery.stage == Stage::published && !delivery.handed_over) ++count;
  }
  return count;
}

void DeliveryQueue::clear() {
  waiting_.clear();
  in_flight_.clear();
  bytes_ = sent_ = unacknowledged_ = 0;
}

void DeliveryQueue::release_message(Delivery& delivery) {
  bytes_ -= delivery.message.footprint();
  delivery.message = {};
}

void DeliveryQueue::finish(std::uint32_t index) {
  release_message(in_flight_[index]);
  in_flight_[index].stage = Stage::finished;
  if (index < sent_) --unacknowledged_;
  while (!in_flight_.empty() && in_flight_.front().stage == Stage::finished) {
    in_flight_.pop();
    if (++first_position_ == kPacketIds) first_position_ = 0;
    if (sent_ > 0) --sent_;
  }
}

}  // namespace switchyard
