#include "control/links/endpoints/session_filters.h"

#include "control/common/encodings.h"

namespace switchyard::links {

SessionFilters::SessionFilters(LinkStore& store, EndpointId endpoint, ReconnectingClient& client)
    : store_(store), endpoint_(endpoint), client_(client) {
  for (const auto& [filter, is_granted] : store.metadata(endpoint, MetaKind::filter))
    held_[filter] = is_granted.empty() ? State::unsure : State::granted;
}

void SessionFilters::set_wanted(std::set<std::string> filters, std::uint64_t generation) {
  is_settled_ = false;
  wanted_ = std::move(filters);
  generation_ = generation;
}

bool SessionFilters::takes_snapshots() const {
  return endpoint_ != kLocal &&
         client_.limit(mqtt::PropertyId::subscription_identifiers_available, 1) != 0;
}

void SessionFilters::ask_for_snapshot(std::uint32_t subscription_id) {
  snapshot_id_ = subscription_id;
  is_settled_ = false;
  for (auto& [filter, state] : held_) {
    if (state == State::granted) state = State::unsure;
  }
}

void SessionFilters::retry_postponed() {
  if (!std::exchange(has_postponed_, false)) return;
  is_settled_ = false;
  for (auto& [filter, state] : held_) {
    if (state == State::postponed) state = State::unsure;
  }
}

// Under MQTT 3.1.1 each SUBSCRIBE brings the retained messages, so that is left to the snapshot.
void SessionFilters::note_connected(bool has_session) {
  asked_.clear();
  snapshot_id_ = 0;
  is_settled_ = false;
  if (!has_session) {
    held_.clear();
    store_.erase_all(endpoint_, MetaKind::filter);
  }
  for (auto& [filter, state] : held_) {
    if (state == State::refused || client_.version == mqtt::Version::v5) state = State::unsure;
  }
}

// New filters go in before old ones go out, so that a topic which both match is never missed.
bool SessionFilters::advance() {
  if (is_settled_ || !asked_.empty()) return is_settled_;
  // Some hosted brokers take no more than eight filters in a packet.
  const std::size_t most = endpoint_ == kLocal ? 512 : 8;
  const std::size_t most_bytes = client_.limit(mqtt::PropertyId::maximum_packet_size, kMiB) / 2;
  std::size_t bytes = 0;
  const auto ask = [&](const std::string& filter) {
    bytes += filter.size() + 3;
    if (asked_.empty() || (asked_.size() < most && bytes < most_bytes)) asked_.push_back(filter);
  };
  std::size_t missing = 0;
  for (const std::string& filter : wanted_) {
    const auto found = held_.find(filter);
    const State state = found != held_.end() ? found->second : State::unsure;
    if (state == State::unsure) ask(filter);
    if (state == State::unsure || state == State::postponed) ++missing;
  }
  asked_generation_ = missing == asked_.size() ? generation_ : granted_generation_;
  if (missing == 0) granted_generation_ = generation_;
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

// What is retained locally is read by `RetainedWatch` instead.
void SessionFilters::request(mqtt::PacketType type) {
  using Options = mqtt::SubscriptionOptions;
  auto retained = mqtt::RetainHandling::never;
  if (endpoint_ != kLocal && !takes_snapshots()) retained = mqtt::RetainHandling::if_new;
  mqtt::Writer properties;
  if (snapshot_id_ != 0 && type == mqtt::PacketType::subscribe) {
    retained = mqtt::RetainHandling::always;
    if (client_.version == mqtt::Version::v5)
      properties.u8(mqtt::PropertyId::subscription_identifier).varint(snapshot_id_);
  }
  auto bits = static_cast<unsigned>(mqtt::Qos::exactly_once);
  if (client_.version == mqtt::Version::v5)
    bits |= Options::kNoLocal | Options::kRetainAsPublished | static_cast<unsigned>(retained) << 4;
  std::vector<mqtt::FilterRequest> requests;
  for (const std::string& filter : asked_) {
    requests.push_back({filter, {static_cast<std::uint8_t>(bits)}});
    held_[filter] = State::unsure;
    store_.put(endpoint_, MetaKind::filter, filter);
  }
  client_.send(
      mqtt::encode_filter_list(type, client_.version, kPacketId, requests, properties.bytes()));
}

std::string SessionFilters::on_ack(const mqtt::Frame& frame) {
  const std::optional<mqtt::FilterAck> ack = mqtt::decode_filter_ack(frame, client_.version);
  const bool is_suback = frame.type() == mqtt::PacketType::suback;
  if (!ack || ack->packet_id != kPacketId || (is_suback && ack->reasons.size() != asked_.size()))
    throw LinkFailure("the far end sent a malformed SUBACK or UNSUBACK");
  std::string refusal;
  for (std::size_t index = 0; index < asked_.size(); ++index) {
    const std::string& filter = asked_[index];
    if (!is_suback) {
      held_.erase(filter);
      store_.erase(endpoint_, MetaKind::filter, filter);
    } else if (const auto reason = static_cast<mqtt::Reason>(ack->reasons[index]);
               mqtt::is_failure(reason)) {
      const bool is_for_now = reason == mqtt::Reason::quota_exceeded;
      held_[filter] = is_for_now ? State::postponed : State::refused;
      has_postponed_ |= is_for_now;
      refusal = describe_refusal(("the filter " + in_quotes(filter) + " was refused").c_str(),
                                 reason, ack->properties);
    } else {
      held_[filter] = State::granted;
      store_.put(endpoint_, MetaKind::filter, filter, "granted");
    }
  }
  asked_.clear();
  if (!has_postponed_) granted_generation_ = std::max(granted_generation_, asked_generation_);
  return refusal;
}

}  // namespace switchyard::links
