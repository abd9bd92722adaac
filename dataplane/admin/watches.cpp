#include "dataplane/admin/watches.h"

#include "dataplane/message/message.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {

std::optional<Watches::Number> Watches::open(matcher::Key filter) {
  for (std::size_t tries = 0; tries < kMostWatches; ++tries) {
    Lease& lease = leases_[++last_ % kMostWatches];
    if (lease.number != 0) continue;
    lease = {last_, std::string(filter.bytes), runtime_.now + kWatchLife};
    runtime_.outbox.change_route(RouteAddress::numbered(RouteKind::watch, last_), filter, true);
    return last_;
  }
  return std::nullopt;
}

bool Watches::renew(Number number) {
  Lease& lease = leases_[number % kMostWatches];
  if (number == 0 || lease.number != number) return false;
  lease.ends = runtime_.now + kWatchLife;
  return true;
}

bool Watches::close(Number number) {
  if (!renew(number)) return false;
  const Lease lease = std::exchange(leases_[number % kMostWatches], {});
  runtime_.outbox.change_route(RouteAddress::numbered(RouteKind::watch, number), {lease.key},
                               false);
  return true;
}

void Watches::take(const Run& run, Number number) {
  std::optional<Tray>& tray = trays_[number % kMostWatches];
  if (tray && number < tray->number) return;  // Its route is on its way out.
  if (!tray || number != tray->number) tray.emplace(runtime_.pool, number, runtime_.now);
  std::uint32_t left = run.count;
  for (Bytes packets = run.packets; left != 0 && tray->count < kMostMessages; --left) {
    const mqtt::Publish message = fields_of(mqtt::take_frame(packets).packet, run.version);
    const Bytes payload = message.payload.substr(0, kLongestPayload);
    const std::size_t size = sizeof(Head) + message.topic.size() + payload.size();
    if (tray->copies.size() + size > kMostBytes || !runtime_.pool.can_spare(2 * kMostBytes)) break;
    const Head head{runtime_.wall_of(runtime_.now),
                    static_cast<std::uint32_t>(message.payload.size()),
                    static_cast<std::uint16_t>(message.topic.size()), run.first_byte()};
    put(put(put(tray->copies.extend(size), bytes_of(head)), message.topic), payload);
    ++tray->count;
  }
  tray->missed += left;
}

void Watches::fetch(Number number, Watched& found) {
  std::optional<Tray>& tray = trays_[number % kMostWatches];
  if (!tray || tray->number != number) return;
  found.missed += tray->missed;
  for (Bytes rest = tray->copies.bytes(); !rest.empty();) {
    const auto head = record::take<Head>(rest);
    const Bytes payload =
        rest.substr(head.topic_size, std::min<std::size_t>(head.payload_bytes, kLongestPayload));
    found.messages.push_back({std::string(rest.substr(0, head.topic_size)),
                              {std::string(payload), head.payload_bytes, head.time},
                              mqtt::qos_of(head.first_byte),
                              (head.first_byte & mqtt::kRetainFlag) != 0});
    rest.remove_prefix(head.topic_size + payload.size());
  }
  tray.reset();
}

void Watches::expire() {
  for (const Lease& lease : leases_) {
    if (lease.number != 0 && runtime_.now > lease.ends) close(lease.number);
  }
  for (std::optional<Tray>& tray : trays_) {
    if (tray && runtime_.now > tray->began + 2 * kWatchLife) tray.reset();
  }
}

}  // namespace switchyard
