#include "bench/load/traffic.h"

#include <fmt/core.h>

#include <algorithm>

#include "bench/workload/documents.h"
#include "dataplane/mqtt/wire.h"

namespace switchyard::bench {
namespace {

// The subscribers are read at least this often.
constexpr std::size_t kMaxWritesPerTurn = 128;

}  // namespace

Traffic::Traffic(Fleet& fleet)
    : fleet_(fleet), workload_(fleet.workload()),
      message_(fleet.protocol().message(fleet.topics().source_of(0))),
      max_unacknowledged_(workload_.max_unacknowledged),
      audiences_(workload_.audiences_per_publisher()), chosen_(workload_.messages_per_write),
      sent_(workload_.publishers), sequences_(workload_.publishers * audiences_) {
  for (std::size_t count = 0; count < chosen_.size(); ++count) batch_ += message_.bytes;
  devices_.reserve(workload_.devices());
  for (std::size_t device = 0; device < workload_.devices(); ++device) {
    devices_.push_back(
        {fleet.topics().key_of(device), static_cast<std::uint32_t>(workload_.audience_of(device))});
  }
  // MQTT-3.3.4-7.
  for (std::size_t publisher = 0; publisher < workload_.publishers; ++publisher) {
    max_unacknowledged_ = std::min<std::size_t>(
        max_unacknowledged_, fleet.session(client_of(publisher)).receive_maximum);
  }
}

Result<> Traffic::check_receive_maximum(std::size_t messages) const {
  if (!is_acknowledged() || max_unacknowledged_ >= messages) return {};
  return Error{
      fmt::format("the broker's Receive Maximum is less than one write of {} messages; "
                  "raise it, or pass --batch {}",
                  messages, max_unacknowledged_)};
}

Result<> Traffic::flood(std::string_view phase, Duration duration, std::size_t least_messages) {
  if (Result<> fits = check_receive_maximum(chosen_.size()); !fits) return fits;
  const Instant end = fleet_.now() + duration;
  const std::uint64_t published_before = published_;
  const auto advance = [&](Instant now) {
    if (now >= end && published_ - published_before >= least_messages) return settled();
    std::size_t writes = 0;
    for (std::size_t tried = 0; tried < sent_.size() && writes < kMaxWritesPerTurn; ++tried) {
      // Filling a window at once gives a lone publisher the same share of a turn as many.
      for (; room_of(next_publisher_) >= chosen_.size(); ++writes)
        write(next_publisher_, chosen_.size(), fleet_.now());
      if (++next_publisher_ == sent_.size()) next_publisher_ = 0;
    }
    return false;
  };
  return fleet_.run({phase, advance, [this] { return status(); }});
}

Result<> Traffic::pace(std::string_view phase, Duration duration, std::size_t messages_per_second) {
  const std::size_t least = fleet_.options().shape.batch.value_or(1);
  if (Result<> fits = check_receive_maximum(least); !fits) return fits;
  const std::chrono::duration<double> interval(1 / static_cast<double>(messages_per_second));
  // A batch of a fixed size is due as a whole, when its first message would be.
  const Duration spacing = least == 1 ? std::chrono::floor<Duration>(interval) : Duration{};
  const Instant start = fleet_.now();
  std::uint64_t count = 0;
  const auto advance = [&](Instant now) {
    if (now - start >= duration && count != 0) return settled();
    const auto due = static_cast<std::uint64_t>((now - start) / interval) + 1;
    for (std::size_t writes = 0; count < due && writes < kMaxWritesPerTurn; ++writes) {
      const std::size_t size = std::min(
          {std::max<std::size_t>(due - count, least), chosen_.size(), room_of(next_publisher_)});
      if (size < least) return false;
      write(next_publisher_, size,
            start + std::chrono::round<Duration>(interval * static_cast<double>(count)), spacing);
      count += size;
      if (++next_publisher_ == sent_.size()) next_publisher_ = 0;
    }
    if (undelivered() == 0) fleet_.note_idle();
    return false;
  };
  return fleet_.run({phase, advance, [this] { return status(); }, true});
}

Result<> Traffic::one_by_one(std::string_view phase, Duration duration, Histogram& latencies) {
  const Instant end = fleet_.now() + duration;
  std::optional<Instant> sent;
  const auto advance = [&](Instant now) {
    if (!settled()) return false;
    if (sent) latencies.record(now - *sent, chosen_.size());
    if (sent && now >= end) return true;
    sent = now;
    write(0, chosen_.size(), now);
    return false;
  };
  return fleet_.run({phase, advance, [this] { return status(); }, true});
}

std::size_t Traffic::room_of(std::size_t publisher) const {
  std::uint64_t limit = UINT64_MAX;
  if (is_acknowledged())
    limit = fleet_.session(client_of(publisher)).publishes_answered + max_unacknowledged_;
  if (!workload_.stores())
    limit = std::min(limit, fleet_.checker().completed(publisher) + workload_.window_messages);
  return limit - sent_[publisher];
}

void Traffic::write(std::size_t publisher, std::size_t count, Instant due, Duration interval) {
  const std::span<Device> chosen = std::span(chosen_).first(count);
  choose_devices(publisher, chosen);
  const std::uint32_t audience_mask = audiences_ == 1 ? 0 : UINT32_MAX;
  const Topics& topics = fleet_.topics();
  std::uint32_t* const sequences = &sequences_[publisher * audiences_];
  std::uint64_t number = sent_[publisher];
  char* message = batch_.data();
  for (const Device device : chosen) {
    topics.patch(message + message_.topic_at, device.topic);
    if (message_.packet_id_at)
      mqtt::put_u16(message + *message_.packet_id_at, packet_id_of(number));
    if (message_.inbox_at) message[*message_.inbox_at] = inbox_of(publisher);
    if (workload_.expands) {
      write_document(message + message_.payload_at, publisher, number);
    } else {
      write_payload(message + message_.payload_at, workload_.payload_bytes,
                    {sequences[device.audience & audience_mask]++ & Label::kSequenceMask,
                     static_cast<std::uint16_t>(publisher), device.audience, device.topic, due});
    }
    message += message_.bytes.size();
    due += interval;
    ++number;
  }
  sent_[publisher] = number;
  published_ += count;
  fleet_.send(client_of(publisher), {batch_.data(), message});
}

// A loop of its own, so that the cache misses of a million devices overlap.
void Traffic::choose_devices(std::size_t publisher, std::span<Device> chosen) {
  const std::size_t count = workload_.devices_per_publisher;
  const Device* const own = &devices_[publisher * count];
  if (workload_.routing == Routing::by_device) {
    for (Device& device : chosen) {
      // Knuth's linear congruential generator, whose high bits are the good ones.
      random_ = random_ * 6'364'136'223'846'793'005U + 1'442'695'040'888'963'407U;
      device = own[(random_ >> 32) * count >> 32];
    }
    return;
  }
  std::size_t next = sent_[publisher] % count;
  for (Device& device : chosen) {
    device = own[next];
    if (++next == count) next = 0;
  }
}

std::uint64_t Traffic::undelivered() const {
  if (workload_.stores()) return 0;
  return published_ * workload_.deliveries_per_message() - fleet_.checker().deliveries();
}

std::uint64_t Traffic::unacknowledged() const {
  if (!is_acknowledged()) return 0;
  std::uint64_t waiting = published_;
  for (std::size_t publisher = 0; publisher < workload_.publishers; ++publisher) {
    waiting -= fleet_.session(client_of(publisher)).publishes_answered;
  }
  return waiting;
}

std::string Traffic::status() const {
  if (workload_.stores())
    return fmt::format("{} messages sent, {} unacknowledged", published_, unacknowledged());
  std::string text = fmt::format("{} messages delivered, {} still to arrive",
                                 fleet_.checker().deliveries(), undelivered());
  if (is_acknowledged()) text += fmt::format(", {} unacknowledged", unacknowledged());
  if (!workload_.view.empty() && fleet_.checker().deliveries() == 0)
    text += fmt::format("; does the broker have the view `{}`?", workload_.view);
  return text;
}

}  // namespace switchyard::bench
