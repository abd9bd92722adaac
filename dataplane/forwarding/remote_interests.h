// Keeps the filters of other nodes' shards in the trie, and their groups' members with the groups'
// owners. The shard that accepted a shard's connection does this for it. One shard's thread only.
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
  RemoteInterests(Runtime& runtime, PeerRpc& peers) : runtime_(runtime), peers_(peers) {}

  // The first two return what is wrong with the request, or null.
  const char* receive(const Caller& caller, const frame::Interest& interest, Bytes name);
  const char* receive(const Caller& caller, const frame::Members& members, Bytes name);
  void receive(const Caller& caller, const frame::Sync& sync);
  void receive(const Caller& caller, frame::Recount /*body*/) { ++source_for(caller).recount; }
  void receive(const Caller& caller, frame::Ready /*body*/) { source_for(caller).is_ready = true; }
  void receive(const RouteProbe& probe) {
    probes_.emplace_back(runtime_.outbox.last_route_change(), probe.token);
  }
  bool is_ready(std::uint32_t source) const;
  void summarise(FilterSummary& summary) const;
  // Forgets each disconnected shard whose node has died, or no longer has a shard of that number.
  void tick() override;
  std::size_t advance();

 private:
  struct Filter {
    std::uint32_t count = 0;  // Filters that are written differently may have one key.
    std::uint32_t recount = 0;
  };

  struct Source {
    Source(Pool& pool, std::uint64_t seed) : filters(pool, seed), groups(pool, seed) {}

    PeerIdentity identity;
    PooledTextMap<Filter> filters;        // By the route's kind, and then the key.
    PooledTextMap<std::uint32_t> groups;  // With the last recount that had each.
    std::set<ShardIndex> owners_told;     // Since the last `Sync`.
    std::uint32_t recount = 0;
    bool is_ready = false;
    bool is_in_force = false;  // A whole recount has reached the trie.
  };

  Source& source_for(const Caller& caller);
  void change_route(const Source& source, Bytes entry, bool insert);
  void tell_owner(Source& source, const MemberCounts& counts, Bytes name);
  void forget_uncounted(Source& source);

  Runtime& runtime_;
  PeerRpc& peers_;
  std::map<std::uint32_t, Source> sources_;  // Their own shards' limits bound each.
  // At most one for each inbound connection of any shard.
  std::deque<std::pair<Outbox::Ticket, AckToken>> probes_;
  WireFilter parsed_;
  std::string entry_;
};

}  // namespace switchyard::cluster
