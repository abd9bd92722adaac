#include "dataplane/runtime/outbox.h"

#include <algorithm>

#include "dataplane/runtime/backpressure.h"

namespace switchyard {
namespace {

// A change may rebuild a table of siblings. Up to this size, that takes about a millisecond.
constexpr std::size_t kLargestTrieForAShard = 65'536;

// A shard's lanes together take at most an eighth of its memory before they hold publishers.
std::size_t lane_limit(const Fabric& fabric, const Pool& pool) {
  return std::min(fabric.settings.lane_bytes, pool.budget() / 8 / fabric.shards());
}

}  // namespace

void apply_route_change(Fabric& fabric, Bytes record) {
  const auto [value, insert] = record::take<record::RouteChange>(record);
  SWITCHYARD_ASSERT(insert ? fabric.trie.insert({record}, value)
                           : fabric.trie.erase({record}, value));
}

Outbox::Outbox(Fabric& fabric, ShardIndex index, Pool& pool, Backpressure& backpressure)
    : fabric_(fabric), backpressure_(backpressure),
      route_changes_(fabric.port(index).route_changes, pool, lane_limit(fabric, pool)) {
  for (std::size_t to = 0; to < fabric.shards(); ++to) {
    for (const LaneKind kind : {LaneKind::commands, LaneKind::messages}) {
      channels_.push_back(
          std::make_unique<Channel>(fabric.lane(kind, index, to), pool, lane_limit(fabric, pool)));
    }
  }
  busy_.reserve(channels_.size());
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
  for (Channel* const channel : busy_) channel->mark = channel->sender.ticket();
}

bool Outbox::has_published_marked() const {
  return std::all_of(busy_.begin(), busy_.end(), [](const auto& channel) {
    return channel->sender.is_published(channel->mark);
  });
}

bool Outbox::is_congested() const {
  return std::any_of(busy_.begin(), busy_.end(),
                     [](const auto& channel) { return channel->sender.congested(); });
}

// Waking the route writer, and being woken by it, costs many times as much as a few changes.
bool Outbox::write_routes_here() {
  LaneSender& sender = route_changes_.sender;
  if (!sender.has_only_a_little() || !route_changes_.held.empty() ||
      !fabric_.settings.writes_few_routes)
    return false;
  const std::unique_lock lock(fabric_.trie_writing, std::try_to_lock);
  if (!lock || fabric_.trie.size() > kLargestTrieForAShard) return false;
  sender.flush_to([this](Bytes change) { apply_route_change(fabric_, change); });
  fabric_.tunnels.note_route_changes();
  // The route writer frees later what another shard may still be reading.
  if (fabric_.trie.reclaim() != 0) fabric_.route_writer_doorbell.ring();
  return true;
}

std::size_t Outbox::flush() {
  std::size_t work = write_routes_here() || flush(route_changes_, true) ? 1 : 0;
  // Releasing a publisher may add to the list.
  for (std::size_t next = 0; next < busy_.size();) work += flush(*busy_[next++], false) ? 1 : 0;
  std::erase_if(busy_, [](Channel* channel) {
    channel->is_busy = !channel->sender.is_idle();
    return !channel->is_busy;
  });
  return work;
}

bool Outbox::flush(Channel& channel, bool watch) {
  if (!channel.sender.flush(watch)) return false;
  if (!channel.held.empty() && !channel.sender.congested()) backpressure_.release(channel.held);
  return true;
}

bool Outbox::has_news() const {
  return route_changes_.sender.has_news() ||
         std::any_of(busy_.begin(), busy_.end(),
                     [](const auto& channel) { return channel->sender.has_news(); });
}

}  // namespace switchyard
