// A shard's lanes to the other shards and to the route writer. That shard's thread only.
#pragma once

#include <memory>
#include <vector>

#include "dataplane/runtime/records.h"

namespace switchyard {

class Backpressure;

// For the holder of `Fabric::trie_writing`.
void apply_route_change(Fabric& fabric, Bytes record);

class Outbox {
 public:
  using Ticket = LaneSender::Ticket;

  Outbox(Fabric& fabric, ShardIndex index, Pool& pool, Backpressure& backpressure);

  // A shard may write to itself, and reads that on its next turn.
  template <typename Record, typename... Tails>
  void send(ShardIndex to, const Record& record, Tails... tails) {
    Channel& chosen = channel(record::lane_of(Record::kKind), to);
    if (!std::exchange(chosen.is_busy, true)) busy_.push_back(&chosen);
    chosen.sender.write(bytes_of(Record::kKind), bytes_of(record), tails...);
  }

  // Sends a message on, and holds its publisher while the lane is congested.
  template <typename Record, typename... Tails>
  void forward(ShardIndex to, const Record& record, Tails... tails) {
    send(to, record, tails...);
    hold_if_congested(channel(LaneKind::messages, to), record.token.publisher);
  }

  // The change is in the trie, for every shard, once its ticket is done.
  Ticket change_route(RouteAddress route, matcher::Key key, bool insert);
  // Moves a route from one set of keys to another. New keys go in before old ones go out, so that a
  // topic which both match is never missed.
  using Keys = std::span<const std::string>;
  void replace_keys(RouteAddress route, Keys old, Keys fresh);
  bool is_done(Ticket ticket) const { return route_changes_.sender.is_done(ticket); }
  Ticket last_route_change() const { return route_changes_.sender.ticket(); }
  bool awaits_route_writer() const { return !is_done(last_route_change()); }
  void hold_if_route_writer_lags(PublisherAddress client) {
    hold_if_congested(route_changes_, client);
  }

  // Marks where the message lanes stand, and says whether all before the marks has been published.
  void mark_messages();
  bool has_published_marked() const;

  // Whether any lane holds its publishers. Relief wakes this shard.
  bool is_congested() const;

  std::size_t flush();
  // Ask after arming the doorbell.
  bool has_news() const;

 private:
  struct Channel {
    Channel(Lane& lane, Pool& pool, std::size_t limit_bytes) : sender(lane, pool, limit_bytes) {}

    LaneSender sender;
    HeldPublishers held;
    Ticket mark = 0;
    bool is_busy = false;
  };

  Channel& channel(LaneKind kind, ShardIndex to) {
    return *channels_[2 * to + static_cast<std::size_t>(kind)];
  }
  void hold_if_congested(Channel& channel, PublisherAddress publisher) {
    if (channel.sender.congested()) [[unlikely]]
      hold(channel, publisher);
  }
  void hold(Channel& channel, PublisherAddress publisher);
  bool flush(Channel& channel, bool watch);
  bool write_routes_here();

  Fabric& fabric_;
  Backpressure& backpressure_;
  std::vector<std::unique_ptr<Channel>> channels_;
  std::vector<Channel*> busy_;  // A turn looks only at those with records that are not yet done.
  Channel route_changes_;
};

}  // namespace switchyard
