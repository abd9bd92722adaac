#include "control/links/endpoints/endpoint.h"

#include <fmt/core.h>

#include <algorithm>

#include "control/links/endpoints/site.h"

namespace switchyard::links {

LinkEndpoint::LinkEndpoint(Site& site, EndpointId id, std::string name, std::uint64_t spool_size)
    : site_(site), spool_size_(spool_size), id_(id), name_(std::move(name)),
      counts_(site.context.counts[id]), spool_(site.db.stats(id)) {
  // Packet ids derive from these numbers. Start at random, since another node of the cluster may
  // have left QoS 2 ids unreleased at the far end.
  if (spool_.last == 0) spool_.last = site.context.environment.random() % UINT32_MAX;
  ever_sent_ = spool_.last;
  site_.spooled_bytes += spool_.bytes;
}

LinkEndpoint::~LinkEndpoint() { site_.spooled_bytes -= spool_.bytes; }

LinkReport LinkEndpoint::report() const {
  return {.name = name_,
          .is_up = is_up_,
          .is_full = is_full_,
          .has_answered = has_answered() || !error_.empty(),
          .since = since_,
          .error = error_,
          .wanted = site_.routing.count_routes(id_),
          .spooled = spool_.messages,
          .spooled_bytes = spool_.bytes,
          .counts = counts_};
}

// Only an acknowledgement shows that a broker holds a retained value, so that goes at QoS 1.
bool LinkEndpoint::spools(const LinkEnvelope& envelope) const {
  return envelope.is_durable() ||
         (envelope.version && is_mqtt() && (id_ == kLocal || (is_up_ && !is_full_)));
}

void LinkEndpoint::offer(const LinkEnvelope& envelope, Bytes bytes) {
  if (envelope.is_durable()) return append(bytes);
  if (spools(envelope)) {
    LinkEnvelope raised = envelope;
    raised.message.qos = mqtt::Qos::at_least_once;
    return append(raised.encode());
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
  const bool is_full = (spool_.bytes != 0 && fills(spool_.bytes, spool_size_)) ||
                       (fills(site_.spooled_bytes, site_.limits.max_total_backlog_bytes) &&
                        (!is_up_ || spool_.bytes >= kWindowBytes));
  if (id_ == kLocal || std::exchange(is_full_, is_full) == is_full) return;
  site_.routing.set_full(id_, is_full);
  if (is_full && !is_up_)
    site_.warn(fmt::format("link {}: its spool is full, so its publishers are refused", name_));
}

bool LinkEndpoint::overflows_by(std::uint64_t margin) const {
  return spool_.bytes > spool_size_ + margin ||
         (is_full_ && site_.spooled_bytes > site_.limits.max_total_backlog_bytes + margin);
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

void LinkEndpoint::append(Bytes bytes) {
  const bool is_caught_up = sent_ == spool_.last;
  const SpoolDb::SpooledMessage spooled{
      .number = ++spool_.last, .taken = site_.wall, .bytes = bytes};
  site_.db.append(id_, spooled);
  ++spool_.messages;
  spool_.bytes += bytes.size();
  site_.spooled_bytes += bytes.size();
  if (is_caught_up && can_send(spooled.number)) send_spooled(spooled);
}

bool LinkEndpoint::can_send(Number number) const {
  return is_up_ && !site_.is_stopping && in_flight_bytes_ < kWindowBytes &&
         pending_bytes() < kMostPendingBytes + kWindowBytes && has_window_for(number);
}

bool LinkEndpoint::has_settled(Number number) const {
  return (sent_ >= number || spool_.messages == 0) &&
         (in_flight_.empty() || in_flight_.begin()->first > number);
}

bool LinkEndpoint::has_room_for_records() const {
  return sent_ == spool_.last && !is_full_ && can_send(sent_ + 1) && pending_bytes() < kWindowBytes;
}

bool LinkEndpoint::pump() {
  const bool has_more = pump_spool();
  return (is_up_ && pump_retained()) || has_more;
}

bool LinkEndpoint::pump_spool() {
  constexpr std::size_t kMessagesATurn = 4096;
  if (sent_ == spool_.last || !can_send(sent_ + 1)) return false;
  std::size_t count = 0;
  const bool is_through = site_.db.scan(id_, sent_, [&](const SpoolDb::SpooledMessage& spooled) {
    if (!can_send(spooled.number)) return false;
    send_spooled(spooled);
    return ++count < kMessagesATurn;
  });
  if (is_through) sent_ = spool_.last;
  return count != 0 && !is_through;
}

// The current ACL applies. A message whose PUBREC has come needs only its PUBREL.
void LinkEndpoint::send_spooled(const SpoolDb::SpooledMessage& spooled) {
  const Number number = sent_ = spooled.number;
  const bool is_repeat = number <= ever_sent_;
  ever_sent_ = std::max(ever_sent_, number);
  in_flight_[number] = {spooled.bytes.size(), spooled.is_released};
  in_flight_bytes_ += spooled.bytes.size();
  if (spooled.is_released) return transmit({}, number, true);
  std::optional<LinkEnvelope> envelope = LinkEnvelope::decode(spooled.bytes);
  if (!spooled.is_intact || !envelope) return settle(number, Drop::damaged);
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
  const auto flight = in_flight_.extract(number);
  if (!flight) return;
  site_.db.remove(id_, number);
  in_flight_bytes_ -= flight.mapped().size;
  spool_.bytes -= flight.mapped().size;
  site_.spooled_bytes -= flight.mapped().size;
  --spool_.messages;
}

void LinkEndpoint::set_aside(Number number) {
  const std::size_t size = in_flight_.extract(number).mapped().size;
  in_flight_bytes_ -= size;
  set_aside_bytes_ += size;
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
