#include "dataplane/runtime/outbox.h"

#include <algorithm>

#include "dataplane/runtime/backpressure.h"

namespace switchyard {
namespace {

// A shard's lanes together take at most an eighth of its memory before they hold publishers.
std::size_t lane_limit(const Fabric& fabric, const Pool& pool) {
  return std::min(fabric.settings.lane_bytes, pool.budget() / 8 / fabric.shards());
}

}  // namespace

Outbox::Outbox(Fabric& fabric, ShardIndex index, Pool& pool, Backpressure& backpressure)
    : backpressure_(backpressure),
      route_changes_(fabric.port(index).route_changes, pool, lane_limit(fabric, pool)) {
  for (std::size_t to = 0; to < fabric.shards(); ++to) {
    for (const LaneKind kind : {LaneKind::commands, LaneKind::messages}) {
      channels_.push_back(
          std::make_unique<Channel>(fabric.lane(kind, index, to), pool, lane_limit(fabric, pool)));
    }
  }
}

void Outbox::replace_keys(RouteAddress route, Keys old, Keys fresh) {
  for (const std::string& key : fresh) {
    if (std::ranges::count(old, key) == 0) change_route(route, {key}, true);
  }
  for (const std::string& key : old) {
    if (std::ranges::count(fresh, key) == 0) change_route(route, {key}, false);
  }
}

Outbox::Ticket Outbox::change_route(RouteAddress route, matcher::Key key, bool insert) {
  route_changes_.sender.write(bytes_of(record::RouteChange{route.value(), insert}), key.bytes);
  return route_changes_.sender.ticket();
}

void Outbox::hold(Channel& channel, PublisherAddress publisher) {
  backpressure_.hold(channel.held, publisher);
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
  if (!channel.held.empty() && !channel.sender.congested()) backpressure_.release(channel.held);
  return true;
}

bool Outbox::has_news() const {
  return route_changes_.sender.has_news() ||
         std::any_of(channels_.begin(), channels_.end(),
                     [](const auto& channel) { return channel->sender.has_news(); });
}

}  // namespace switchyard
