#include "control/mesh/session_filters.h"

#include "control/rules/encodings.h"

namespace switchyard::mesh {

SessionFilters::SessionFilters(Depot& depot, BorderId border, Uplink& uplink)
    : depot_(depot), border_(border), uplink_(uplink) {
  for (const auto& [filter, is_granted] : depot.facts(border, Fact::filter))
    held_[filter] = is_granted.empty() ? State::unsure : State::granted;
}

void SessionFilters::set_wanted(std::set<std::string> filters) {
  is_settled_ &= filters == wanted_;
  wanted_ = std::move(filters);
}

// Under MQTT 3.1.1 each SUBSCRIBE brings the retained messages again, so none is repeated idly.
void SessionFilters::note_connected(bool has_session) {
  asked_.clear();
  is_settled_ = false;
  if (!has_session) {
    held_.clear();
    depot_.erase_all(border_, Fact::filter);
  }
  for (auto& [filter, state] : held_) {
    if (state == State::refused || uplink_.version == mqtt::Version::v5) state = State::unsure;
  }
}

// New filters go in before old ones go out, so that a topic which both match is never missed.
bool SessionFilters::advance() {
  if (is_settled_ || !asked_.empty()) return is_settled_;
  // Some hosted brokers take no more than eight filters in a packet.
  const std::size_t most = border_ == kHome ? 512 : 8;
  const std::size_t most_bytes = uplink_.limit(mqtt::PropertyId::maximum_packet_size, kMiB) / 2;
  std::size_t bytes = 0;
  const auto ask = [&](const std::string& filter) {
    bytes += filter.size() + 3;
    if (asked_.empty() || (asked_.size() < most && bytes < most_bytes)) asked_.push_back(filter);
  };
  for (const std::string& filter : wanted_) {
    const auto found = held_.find(filter);
    if (found == held_.end() || found->second == State::unsure) ask(filter);
  }
  if (!asked_.empty()) {
    request(mqtt::PacketType::subscribe);
    return false;
  }
  for (const auto& [filter, state] : held_) {
    if (!wanted_.contains(filter)) ask(filter);
  }
  is_settled_ = asked_.empty();
  if (!is_settled_) request(mqtt::PacketType::unsubscribe);
  return is_settled_;
}

// What is retained at home stays there: each site that held a copy would send it round again.
void SessionFilters::request(mqtt::PacketType type) {
  using Options = mqtt::SubscriptionOptions;
  const auto retained =
      border_ == kHome ? mqtt::RetainHandling::never : mqtt::RetainHandling::if_new;
  auto bits = static_cast<unsigned>(mqtt::Qos::exactly_once);
  if (uplink_.version == mqtt::Version::v5)
    bits |= Options::kNoLocal | Options::kRetainAsPublished | static_cast<unsigned>(retained) << 4;
  std::vector<mqtt::FilterRequest> requests;
  for (const std::string& filter : asked_) {
    requests.push_back({filter, {static_cast<std::uint8_t>(bits)}});
    held_[filter] = State::unsure;
    depot_.put(border_, Fact::filter, filter);
  }
  uplink_.send(mqtt::encode_filter_list(type, uplink_.version, kPacketId, requests));
}

std::string SessionFilters::take_answer(const mqtt::Frame& frame) {
  const std::optional<mqtt::FilterAck> ack = mqtt::decode_filter_ack(frame, uplink_.version);
  const bool is_suback = frame.type() == mqtt::PacketType::suback;
  if (!ack || ack->packet_id != kPacketId || (is_suback && ack->reasons.size() != asked_.size()))
    throw LinkFailure("the far end sent a malformed SUBACK or UNSUBACK");
  std::string refusal;
  for (std::size_t index = 0; index < asked_.size(); ++index) {
    const std::string& filter = asked_[index];
    if (!is_suback) {
      held_.erase(filter);
      depot_.erase(border_, Fact::filter, filter);
    } else if (const auto reason = static_cast<mqtt::Reason>(ack->reasons[index]);
               mqtt::is_failure(reason)) {
      held_[filter] = State::refused;
      refusal = describe_refusal(("the filter " + in_quotes(filter) + " was refused").c_str(),
                                 reason, ack->properties);
    } else {
      held_[filter] = State::granted;
      depot_.put(border_, Fact::filter, filter, "granted");
    }
  }
  asked_.clear();
  return refusal;
}

}  // namespace switchyard::mesh
