#include "dataplane/admin/watches.h"

#include "dataplane/message/message.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {

std::optional<Watches::Number> Watches::open(matcher::Key filter) {
  for (std::size_t tries = 0; tries < kMostWatches; ++tries) {
    OpenWatch& watch = open_[++last_ % kMostWatches];
    if (watch.number != 0) continue;
    watch = {last_, std::string(filter.bytes), runtime_.now + kWatchLife};
    runtime_.outbox.change_route(RouteAddress::numbered(RouteKind::watch, last_), filter, true);
    return last_;
  }
  return std::nullopt;
}

bool Watches::renew(Number number) {
  OpenWatch& watch = open_[number % kMostWatches];
  if (number == 0 || watch.number != number) return false;
  watch.ends = runtime_.now + kWatchLife;
  return true;
}

bool Watches::close(Number number) {
  if (!renew(number)) return false;
  const OpenWatch watch = std::exchange(open_[number % kMostWatches], {});
  runtime_.outbox.change_route(RouteAddress::numbered(RouteKind::watch, number), {watch.key},
                               false);
  return true;
}

void Watches::take(const Run& run, Number number) {
  std::optional<WatchBuffer>& buffer = buffers_[number % kMostWatches];
  if (buffer && number < buffer->number) return;  // Its route is on its way out.
  if (!buffer || number != buffer->number) buffer.emplace(runtime_.pool, number, runtime_.now);
  std::uint32_t left = run.count;
  for (Bytes packets = run.packets; left != 0 && buffer->count < kMostMessages; --left) {
    const mqtt::Publish message = fields_of(mqtt::take_frame(packets).packet, run.version);
    const Bytes payload = message.payload.substr(0, kLongestPayload);
    const std::size_t size = sizeof(Head) + message.topic.size() + payload.size();
    if (buffer->copies.size() + size > kMostBytes || !runtime_.pool.can_spare(2 * kMostBytes))
      break;
    const Head head{runtime_.wall_of(runtime_.now),
                    static_cast<std::uint32_t>(message.payload.size()),
                    static_cast<std::uint16_t>(message.topic.size()), run.first_byte()};
    put(put(put(buffer->copies.extend(size), bytes_of(head)), message.topic), payload);
    ++buffer->count;
  }
  buffer->missed += left;
}

void Watches::fetch(Number number, Watched& found) {
  std::optional<WatchBuffer>& buffer = buffers_[number % kMostWatches];
  if (!buffer || buffer->number != number) return;
  found.missed += buffer->missed;
  for (Bytes rest = buffer->copies.bytes(); !rest.empty();) {
    const auto head = record::take<Head>(rest);
    const Bytes payload =
        rest.substr(head.topic_size, std::min<std::size_t>(head.payload_bytes, kLongestPayload));
    found.messages.push_back({std::string(rest.substr(0, head.topic_size)),
                              {std::string(payload), head.payload_bytes, head.time},
                              mqtt::qos_of(head.first_byte),
                              (head.first_byte & mqtt::kRetainFlag) != 0});
    rest.remove_prefix(head.topic_size + payload.size());
  }
  buffer.reset();
}

void Watches::expire() {
  for (const OpenWatch& watch : open_) {
    if (watch.number != 0 && runtime_.now > watch.ends) close(watch.number);
  }
  for (std::optional<WatchBuffer>& buffer : buffers_) {
    if (buffer && runtime_.now > buffer->began + 2 * kWatchLife) buffer.reset();
  }
}

}  // namespace switchyard
