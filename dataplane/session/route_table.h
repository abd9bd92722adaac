// One shard's routes by name, and the links between routes and sessions. That shard's thread only.
#pragma once

#include "dataplane/base/index_table.h"
#include "dataplane/base/slab.h"
#include "dataplane/session/route.h"

namespace switchyard {

class RouteTable {
 public:
  RouteTable(Pool& pool, std::uint64_t seed) : pool_(pool), seed_(seed) {}
  RouteTable(const RouteTable&) = delete;
  RouteTable& operator=(const RouteTable&) = delete;
  ~RouteTable();

  static RouteId id_of(const Route& route) { return Slab<Route>::id_of(route); }

  Route* find(RouteId id) { return routes_.find(id); }
  Route& at(std::uint32_t index) { return routes_.at(index); }
  void prefetch(RouteId id) { routes_.prefetch(id.index); }
  Route* find(RouteKind kind, Bytes name, std::uint8_t partition = kNoPartition);
  void prefetch(Bytes name) const { by_name_.prefetch(key_of(name)); }
  // As `Slab::visit_some` does.
  template <typename Visit>
  bool visit_some(std::uint32_t& next, Visit visit) {
    return routes_.visit_some(next, visit);
  }

  // Half of the slab is left for the groups that other shards ask this one to own.
  bool has_room_for(Bytes name) const {
    return routes_.size() < Slab<Route>::kMaxSize / 2 && pool_.can_spare(name.size());
  }
  Route& add(RouteKind kind, Bytes name, std::uint8_t partition);
  void erase(Route& route);

  // Each of these costs a constant, however many subscribers or subscriptions there are.
  static Subscriber* find_subscriber(Route& route, const Session& session);
  static void link(Route& route, const Subscriber& subscriber);
  static void unlink(Route& route, Session& session);

 private:
  std::uint32_t key_of(Bytes name) const;

  Pool& pool_;
  std::uint64_t seed_;
  Slab<Route> routes_;
  IndexTable by_name_;
};

}  // namespace switchyard
