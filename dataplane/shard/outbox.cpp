#include "dataplane/shard/outbox.h"

#include <algorithm>

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

// A shard's lanes together take at most an eighth of its memory before they hold publishers.
std::size_t lane_limit(Shard& shard) {
  return std::min(shard.fabric.settings.lane_bytes,
                  shard.pool.budget() / 8 / shard.fabric.shards());
}

}  // namespace

Outbox::Outbox(Shard& shard)
    : shard_(shard),
      route_changes_(shard.fabric.port(shard.index).route_changes, shard.pool, lane_limit(shard)) {
  for (std::size_t to = 0; to < shard.fabric.shards(); ++to) {
    for (const LaneKind kind : {LaneKind::commands, LaneKind::messages}) {
      channels_.push_back(std::make_unique<Channel>(shard.fabric.lane(kind, shard.index, to),
                                                    shard.pool, lane_limit(shard)));
    }
  }
}

Outbox::Ticket Outbox::change_route(RouteAddress route, matcher::Key key, bool insert) {
  route_changes_.sender.write(bytes_of(record::RouteChange{route.value(), insert}), key.bytes);
  return route_changes_.sender.ticket();
}

void Outbox::hold(Channel& channel, SessionAddress publisher) {
  shard_.backpressure.hold(channel.held, publisher);
}

void Outbox::mark_messages() {
  for (const auto& channel : channels_) channel->mark = channel->sender.ticket();
}

bool Outbox::has_published_marked() const {
  return std::all_of(channels_.begin(), channels_.end(), [](const auto& channel) {
    return channel->sender.is_published(channel->mark);
  });
}

bool Outbox::is_congested() const {
  return std::any_of(channels_.begin(), channels_.end(),
                     [](const auto& channel) { return channel->sender.congested(); });
}

std::size_t Outbox::flush() {
  std::size_t work = flush(route_changes_, true) ? 1 : 0;
  for (const auto& channel : channels_) work += flush(*channel, false) ? 1 : 0;
  return work;
}

bool Outbox::flush(Channel& channel, bool watch) {
  if (!channel.sender.flush(watch)) return false;
  if (!channel.held.empty() && !channel.sender.congested())
    shard_.backpressure.release(channel.held);
  return true;
}

bool Outbox::has_news() const {
  return route_changes_.sender.has_news() ||
         std::any_of(channels_.begin(), channels_.end(),
                     [](const auto& channel) { return channel->sender.has_news(); });
}

}  // namespace switchyard
