#include "control/links/endpoints/endpoint.h"

#include <fmt/core.h>

#include <algorithm>

#include "control/links/endpoints/site.h"

namespace switchyard::links {

LinkEndpoint::LinkEndpoint(Site& site, EndpointId id, std::string name, std::uint64_t spool_size)
    : site_(site), spool_size_(spool_size), id_(id), name_(std::move(name)),
      counts_(site.context.counts[id]), spool_(site.store.spool(id)) {
  // Packet ids derive from these numbers. Start at random, since a lost or restored spool may have
  // left QoS 2 ids unreleased at the far end.
  if (spool().last == 0) spool_.skip_to(site.context.environment.random() % UINT32_MAX);
  ever_sent_ = spool().last;
}

LinkReport LinkEndpoint::report() const {
  return {.name = name_,
          .is_up = is_up_,
          .is_full = is_full_,
          .has_answered = has_answered() || !error_.empty(),
          .since = since_,
          .error = error_,
          .wanted = site_.routing.count_routes(id_),
          .spooled = spool().messages,
          .spooled_bytes = spool().bytes,
          .counts = counts_};
}

// Only an acknowledgement shows that a broker holds a retained value, so that goes at QoS 1.
bool LinkEndpoint::spools(const LinkEnvelope& envelope) const {
  return envelope.is_durable() ||
         (envelope.version && is_mqtt() && (id_ == kLocal || (is_up_ && !is_full_)));
}

void LinkEndpoint::offer(const LinkEnvelope& envelope, Bytes bytes) {
  if (envelope.is_durable()) return append(envelope, bytes);
  if (spools(envelope)) {
    LinkEnvelope raised = envelope;
    raised.message.qos = mqtt::Qos::at_least_once;
    return append(raised, raised.encode());
  }
  if (!is_up_) return counts_.drop(Drop::link_down);
  if (pending_bytes() > kMostPendingBytes || (envelope.version && is_mqtt()))
    return counts_.drop(Drop::congested);
  transmit(envelope, 0, false);
}

// A spool that was full takes new messages once an eighth of it is free. When all the spools
// together are full, a link that keeps up goes on.
void LinkEndpoint::update_fullness() {
  const auto fills = [&](std::uint64_t bytes, std::uint64_t size) {
    return bytes >= size - (is_full_ ? size / 8 : 0);
  };
  const bool is_full = (spool().bytes != 0 && fills(spool().bytes, spool_size_)) ||
                       (fills(site_.store.spooled_bytes(), site_.limits.max_total_backlog_bytes) &&
                        (!is_up_ || spool().bytes >= kWindowBytes));
  if (id_ == kLocal || std::exchange(is_full_, is_full) == is_full) return;
  site_.routing.set_full(id_, is_full);
  if (is_full && !is_up_)
    site_.warn(fmt::format("link {}: its spool is full, so its publishers are refused", name_));
}

bool LinkEndpoint::overflows_by(std::uint64_t margin) const {
  return spool().bytes > spool_size_ + margin ||
         (is_full_ && site_.store.spooled_bytes() > site_.limits.max_total_backlog_bytes + margin);
}

void LinkEndpoint::note_forwarded_to(const LinkEndpoint& onward) {
  if (onward.overflows_by(site_.context.options.overflow_bytes)) overflowing_.insert(onward.id_);
}

// A mesh link never waits for another that is up, since a ring of them could deadlock.
bool LinkEndpoint::is_throttled() {
  std::erase_if(overflowing_, [&](EndpointId id) {
    const auto onward = site_.endpoints.find(id);
    return onward == site_.endpoints.end() ||
           !onward->second->overflows_by(site_.context.options.overflow_bytes);
  });
  return std::ranges::any_of(overflowing_, [&](EndpointId id) {
    const LinkEndpoint& onward = *site_.endpoints.at(id);
    return is_mqtt() || onward.is_mqtt() || !onward.is_up_;
  });
}

bool LinkEndpoint::is_flooding() const {
  return site_.is_flooded() || std::ranges::any_of(overflowing_, [&](EndpointId id) {
           const auto onward = site_.endpoints.find(id);
           return onward != site_.endpoints.end() &&
                  onward->second->overflows_by(site_.context.options.overflow_bytes + kFloodBytes);
         });
}

// Whoever offers a message has just checked it against the ACL.
void LinkEndpoint::append(const LinkEnvelope& envelope, Bytes bytes) {
  const bool is_caught_up = sent_ == spool().last;
  const SpooledMessage spooled = spool_.append(site_.wall, bytes);
  if (!is_caught_up || !can_send(spooled.number)) return;
  note_sent(spooled);
  transmit(envelope, spooled.number, false);
}

bool LinkEndpoint::can_send(Number number) const {
  return is_up_ && !site_.is_stopping && in_flight_bytes_ < kWindowBytes &&
         pending_bytes() < kMostPendingBytes + kWindowBytes && has_window_for(number);
}

bool LinkEndpoint::has_settled(Number number) const {
  return (sent_ >= number || spool().messages == 0) &&
         (in_flight_.empty() || in_flight_.oldest() > number);
}

bool LinkEndpoint::has_room_for_records() const {
  return sent_ == spool().last && !is_full_ && can_send(sent_ + 1) &&
         pending_bytes() < kWindowBytes;
}

bool LinkEndpoint::pump() {
  counts_.drop(Drop::damaged, spool_.take_lost());
  const bool has_more = pump_spool();
  return (is_up_ && pump_retained()) || has_more;
}

bool LinkEndpoint::pump_spool() {
  constexpr std::size_t kMessagesATurn = 4096;
  if (sent_ == spool().last || !can_send(sent_ + 1)) return false;
  std::size_t count = 0;
  const bool is_through = spool_.scan(sent_, [&](const SpooledMessage& spooled) {
    if (!can_send(spooled.number)) return false;
    send_spooled(spooled);
    return ++count < kMessagesATurn;
  });
  if (is_through) sent_ = spool().last;
  return count != 0 && !is_through;
}

void LinkEndpoint::note_sent(const SpooledMessage& spooled) {
  sent_ = spooled.number;
  ever_sent_ = std::max(ever_sent_, sent_);
  in_flight_.push({sent_, static_cast<std::uint32_t>(spooled.bytes.size()), spooled.is_released});
  in_flight_bytes_ += spooled.bytes.size();
}

// The current ACL applies. A message whose PUBREC has come needs only its PUBREL.
void LinkEndpoint::send_spooled(const SpooledMessage& spooled) {
  const Number number = spooled.number;
  const bool is_repeat = number <= ever_sent_;
  note_sent(spooled);
  if (spooled.is_released) return transmit({}, number, true);
  std::optional<LinkEnvelope> envelope = LinkEnvelope::decode(spooled.bytes);
  if (!envelope) return settle(number, Drop::damaged);
  mqtt::Publish& message = envelope->message;
  if (!site_.routing.acl(id_).may_export(message.topic)) return settle(number, Drop::not_allowed);

  std::string properties;
  if (!count_down_expiry(message, site_.wall - spooled.taken, properties)) {
    if (!envelope->version || !site_.retained.note_expired(*this, *envelope))
      return settle(number, Drop::expired);
    message.payload = message.properties = {};
  }
  transmit(*envelope, number, is_repeat);
}

void LinkEndpoint::settle(Number number, std::optional<Drop> cause) {
  if (cause) {
    counts_.drop(*cause);
  } else {
    ++counts_.sent;
  }
  InFlight::Message* const message = in_flight_.find(number);
  if (message == nullptr) return;
  spool_.settle(number, message->size);
  in_flight_bytes_ -= message->size;
  in_flight_.remove(*message);
}

void LinkEndpoint::release(InFlight::Message& message) {
  message.is_released = true;
  spool_.release(message.number);
}

void LinkEndpoint::set_aside(Number number) {
  InFlight::Message& message = *in_flight_.find(number);
  in_flight_bytes_ -= message.size;
  set_aside_bytes_ += message.size;
  in_flight_.remove(message);
}

void LinkEndpoint::mark_up() {
  is_up_ = true;
  since_ = site_.wall;
  error_.clear();
  ++counts_.connects;
  if (id_ != kLocal) site_.inform(fmt::format("link {} is up", name_));
}

void LinkEndpoint::mark_down(const std::string& reason) {
  if (std::exchange(is_up_, false)) since_ = site_.wall;
  in_flight_.clear();
  sent_ = in_flight_bytes_ = set_aside_bytes_ = 0;
  note_error(reason);
}

void LinkEndpoint::note_error(const std::string& error) {
  if (error != error_ && !error.empty())
    site_.warn(fmt::format("link {}{}: {}", name_, is_up_ ? "" : " is down", error));
  error_ = error;
}

}  // namespace switchyard::links
