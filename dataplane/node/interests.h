// What the shards of other nodes want: keeps their filters in the trie, and their groups' members
// with the groups' owners. Each is kept by the shard that hosts its trunk. One shard's thread only.
#pragma once

#include <set>

#include "dataplane/base/pooled.h"
#include "dataplane/node/switchboard.h"

namespace switchyard::node {

class Interests {
 public:
  Interests(Agent& agent, Shard& shard) : agent_(agent), shard_(shard) {}

  // Returns what is wrong with the request, or null.
  const char* receive(const Greeting& guest, const Caller& caller, Bytes request);
  void receive_probe(const AckToken& token) {
    probes_.emplace_back(shard_.outbox.last_route_change(), token);
  }
  bool is_ready(std::uint32_t source) const;
  void summarise(FilterSummary& summary) const;
  // Forgets those that have no trunk, and whose node has died or no longer has that shard.
  void tick();
  std::size_t advance();

 private:
  struct Filter {
    std::uint32_t count = 0;  // Filters that are written differently may have one key.
    std::uint32_t recount = 0;
  };

  struct Source {
    Source(Pool& pool, std::uint64_t seed) : filters(pool, seed), groups(pool, seed) {}

    Greeting greeting;
    PooledTextMap<Filter> filters;        // By the route's kind, and then the key.
    PooledTextMap<std::uint32_t> groups;  // With the last recount that had each.
    std::set<ShardIndex> owners_told;     // Since the last `Sync`.
    std::uint32_t recount = 0;
    bool is_ready = false;
    bool is_in_force = false;  // A whole recount has reached the trie.
  };

  const char* take_want(Source& source, const frame::Want& want, Bytes name);
  const char* take_members(Source& source, const MemberCounts& counts, Bytes name);
  void take_sync(Source& source, const Caller& caller, const frame::Sync& sync);
  void change_route(const Source& source, Bytes entry, bool insert);
  void tell_owner(Source& source, const MemberCounts& counts, Bytes name);
  void forget_uncounted(Source& source);

  Agent& agent_;
  Shard& shard_;
  std::map<std::uint32_t, Source> sources_;  // Their own shards' limits bound each.
  std::deque<std::pair<Outbox::Ticket, AckToken>>
      probes_;  // At most one for each guest of any shard.
  WireFilter parsed_;
  std::string entry_;
};

}  // namespace switchyard::node
