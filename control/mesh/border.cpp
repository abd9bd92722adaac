#include "control/mesh/border.h"

#include <fmt/core.h>

#include "control/mesh/definition.h"
#include "control/mesh/site.h"

namespace switchyard::mesh {

Border::Border(Site& site, BorderId id, std::string name, std::uint64_t spool_size)
    : site_(site),
      spool_size_(spool_size),
      id_(id),
      name_(std::move(name)),
      counts_(site.setting.counts[id]),
      spool_(site.depot.extent(id)) {
  // Packet ids follow from the numbers, and another node may have left some unreleased.
  if (spool_.last == 0) spool_.last = random_id() % UINT32_MAX;
  ever_launched_ = spool_.last;
  site_.spooled_bytes += spool_.bytes;
}

Border::~Border() { site_.spooled_bytes -= spool_.bytes; }

LinkReport Border::report() const {
  return {.name = name_,
          .is_up = is_up_,
          .since = since_,
          .error = error_,
          .wanted = site_.routing.count_drawn(id_),
          .spooled = spool_.messages,
          .spooled_bytes = spool_.bytes,
          .counts = counts_};
}

void Border::offer(const Envelope& envelope, Bytes bytes) {
  if (!envelope.is_kept()) {
    if (!is_up_) return counts_.drop(Drop::link_down);
    if (pending_bytes() > kMostPendingBytes) return counts_.drop(Drop::congested);
    return transmit(envelope, 0, false);
  }
  // What waits for a dead link must not keep out what arrives.
  const bool has_room =
      spool_.bytes + bytes.size() <= spool_size_ &&
      (id_ == kHome || site_.spooled_bytes + bytes.size() <= site_.limits.max_total_backlog_bytes);
  if (!has_room) {
    if (!std::exchange(is_overflowing_, true))
      site_.warn(fmt::format("link {}: its spool is full, so new messages are dropped", name_));
    return counts_.drop(Drop::spool_full);
  }
  const bool is_caught_up = launched_ == spool_.last;
  const Depot::Parcel parcel{.number = ++spool_.last, .taken = site_.wall, .bytes = bytes};
  site_.depot.append(id_, parcel);
  ++spool_.messages;
  spool_.bytes += bytes.size();
  site_.spooled_bytes += bytes.size();
  if (is_caught_up && can_launch(parcel.number)) launch(parcel);
}

bool Border::can_launch(Number number) const {
  return is_up_ && !site_.is_stopping && flying_bytes_ < kWindowBytes &&
         pending_bytes() < kMostPendingBytes + kWindowBytes && has_window_for(number);
}

bool Border::pump() {
  constexpr std::size_t kParcelsATurn = 4096;
  if (launched_ == spool_.last || !can_launch(launched_ + 1)) return false;
  std::size_t count = 0;
  const bool is_through = site_.depot.scan(id_, launched_, [&](const Depot::Parcel& parcel) {
    if (!can_launch(parcel.number)) return false;
    launch(parcel);
    return ++count < kParcelsATurn;
  });
  if (is_through) launched_ = spool_.last;
  return count != 0 && !is_through;
}

// The rules are those in force now. One whose PUBREC has come is past all but its PUBREL.
void Border::launch(const Depot::Parcel& parcel) {
  const Number number = launched_ = parcel.number;
  const bool is_repeat = number <= ever_launched_;
  ever_launched_ = std::max(ever_launched_, number);
  flights_[number] = {parcel.bytes.size(), parcel.is_released};
  flying_bytes_ += parcel.bytes.size();
  if (parcel.is_released) return transmit({}, number, true);
  std::optional<Envelope> envelope = Envelope::decode(parcel.bytes);
  if (!parcel.is_sound || !envelope) return settle(number, Drop::damaged);
  mqtt::Publish& message = envelope->message;
  if (!site_.routing.customs(id_).lets_out(message.topic)) return settle(number, Drop::not_allowed);

  std::string properties;
  const mqtt::Property expiry = find_property(message.properties, mqtt::PropertyId::message_expiry);
  const std::int64_t waited = (site_.wall - parcel.taken) / std::chrono::seconds(1);
  if (!expiry.encoded.empty() && waited > 0) {
    if (waited >= expiry.number) return settle(number, Drop::expired);
    message.properties = mqtt::with_expiry(
        message.properties, static_cast<std::uint32_t>(expiry.number - waited), properties);
  }
  transmit(*envelope, number, is_repeat);
}

void Border::settle(Number number, std::optional<Drop> cause) {
  if (cause) {
    counts_.drop(*cause);
  } else {
    ++counts_.sent;
  }
  const auto flight = flights_.extract(number);
  if (!flight) return;
  site_.depot.remove(id_, number);
  flying_bytes_ -= flight.mapped().size;
  spool_.bytes -= flight.mapped().size;
  site_.spooled_bytes -= flight.mapped().size;
  if (--spool_.messages == 0) is_overflowing_ = false;
}

void Border::go_up() {
  is_up_ = true;
  since_ = site_.wall;
  error_.clear();
  ++counts_.connects;
  if (id_ != kHome) site_.inform(fmt::format("link {} is up", name_));
}

void Border::go_down(const std::string& reason) {
  if (std::exchange(is_up_, false)) since_ = site_.wall;
  flights_.clear();
  launched_ = flying_bytes_ = 0;
  note_error(reason);
}

void Border::note_error(const std::string& error) {
  if (error != error_ && !error.empty())
    site_.warn(fmt::format("link {}{}: {}", name_, is_up_ ? "" : " is down", error));
  error_ = error;
}

}  // namespace switchyard::mesh
