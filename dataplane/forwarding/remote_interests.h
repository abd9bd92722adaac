// Keeps the filters of other nodes' shards and of the session partitions in the trie, and their
// groups' members with the groups' owners. The shard that accepted a shard's connection does this
// for it, and a partition's own shard for that. One shard's thread only.
#pragma once

#include <set>

#include "dataplane/base/pooled.h"
#include "dataplane/delivery/group_records.h"
#include "dataplane/peers/peer_rpc.h"

namespace switchyard::cluster {

// Goes on a lane. The token gets its result once the shard's changes so far are in the trie.
struct RouteProbe {
  static constexpr record::Kind kKind = record::Kind::route_probe;
  AckToken token;
};

class RemoteInterests final : public PeerObserver {
 public:
  RemoteInterests(Runtime& runtime, Recovery& recovery, PeerRpc& peers)
      : runtime_(runtime), recovery_(recovery), peers_(peers) {}

  // The first two return what is wrong with the request, or null.
  const char* receive(const Caller& caller, const frame::Interest& interest, Bytes name);
  const char* receive(const Caller& caller, const frame::Members& members, Bytes name);
  void receive(const Caller& caller, const frame::Sync& sync);
  void receive(const Caller& caller, const frame::Recount& recount);
  void receive(const Caller& caller, frame::Ready /*body*/) {
    source_for(caller, {frame::Origin::kOwn})->is_ready = true;
  }
  void receive(const RouteProbe& probe) {
    probes_.emplace_back(runtime_.outbox.last_route_change(), probe.token);
  }
  bool is_ready(std::uint32_t source) const;
  void summarise(FilterSummary& summary) const;
  // Forgets each disconnected shard whose node has died, or no longer has a shard of that number.
  void tick() override;
  void note_metadata(const ClusterMetadata& before) override;
  std::size_t advance();

 private:
  struct Filter {
    std::uint32_t count = 0;  // Filters that are written differently may have one key.
    std::uint32_t recount = 0;
  };

  struct Source {
    Source(Pool& pool, std::uint64_t seed) : filters(pool, seed), groups(pool, seed) {}

    RouteAddress route;
    PeerIdentity identity;                // Of a shard.
    std::uint32_t epoch = 0;              // Of a partition.
    PooledTextMap<Filter> filters;        // By key.
    PooledTextMap<std::uint32_t> groups;  // With the last recount that had each.
    std::set<ShardIndex> owners_told;     // Since the last `Sync`.
    std::uint32_t recount = 0;
    bool is_counting = false;
    bool is_ready = false;
    bool is_in_force = false;  // A whole recount has reached the trie.
  };

  // Null for a leader that has been replaced.
  Source* source_for(const Caller& caller, frame::Origin origin);
  void change_route(const Source& source, Bytes key, bool insert);
  void tell_owner(Source& source, const MemberCounts& counts, Bytes name);
  void forget_uncounted(Source& source);
  void note_known(std::uint8_t partition, std::int64_t lease);

  Runtime& runtime_;
  Recovery& recovery_;
  PeerRpc& peers_;
  // By route.
  std::map<matcher::Value, Source> sources_;  // Their own shards' limits bound each.
  // At most one for each inbound connection of any shard.
  std::deque<std::pair<Outbox::Ticket, AckToken>> probes_;
  std::map<std::uint8_t, std::int64_t> promises_;  // The lease that each partition last named.
  WireFilter parsed_;
};

}  // namespace switchyard::cluster
