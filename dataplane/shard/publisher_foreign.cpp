// Matches what other nodes have sent, in batches. The node that it was published on has seen to
// permissions, the catalog, streams and groups.
#include "dataplane/shard/publisher.h"
#include "dataplane/shard/shard.h"

namespace switchyard {

void Publisher::add_foreign(const Run& run, std::uint64_t serial, const AckToken& token,
                            bool is_for_views) {
  if (run.version != foreign_.version) flush_foreign();
  foreign_.token = token;
  foreign_.version = run.version;
  foreign_.is_for_views = is_for_views;
  const std::size_t most_bytes = most_run_bytes();
  Entry* last = nullptr;
  for (Bytes packets = run.packets; !packets.empty();) {
    const mqtt::Frame frame = mqtt::take_frame(packets);
    const Bytes topic(frame.body().data() + 2, mqtt::load_u16(frame.body().data()));
    const auto size = static_cast<std::uint32_t>(frame.packet.size());
    const bool alone = size >= kLargePacket;
    if (last != nullptr && !alone && !last->alone &&
        mqtt::is_same_topic(topic, topics_[size_ - 1]) && last->size + size <= most_bytes) {
      last->size += size;
      ++last->count;
      continue;
    }
    if (size_ == kBatch) route_foreign();
    last = &(entries_[size_] = {nullptr, frame.packet.data(), size, 1, alone, false});
    foreign_.serials[size_] = serial;
    topics_[size_++] = topic;
  }
}

void Publisher::route_foreign() {
  matcher_.match({topics_.data(), size_});
  AckToken token = foreign_.token;
  for (std::size_t next = 0; next < size_;) {
    own_routes_.clear();
    for (const matcher::Value value : matcher_.values(next)) {
      const RouteAddress route(value);
      if (route.kind() <= RouteKind::exception || route.kind() == RouteKind::watch ||
          (foreign_.is_for_views && shard_.views.retains(route)))
        own_routes_.push_back(value);
    }
    shard_.serial = foreign_.serials[next];
    const Run run = take_run(next, foreign_.version);
    token.weight = run.count;
    route_here(run, own_routes_, token);
    shard_.sender.flush_if_urgent();
  }
  size_ = 0;
}

}  // namespace switchyard
