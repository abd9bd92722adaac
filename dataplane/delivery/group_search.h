// When the ACL forbids a message to the member that a shared group picked, finds another member.
// The group's owner asks the members' shards in turn: first for a member that is online, and then
// for any. One shard's thread only.
#pragma once

#include "dataplane/delivery/fwd.h"
#include "dataplane/delivery/group_records.h"
#include "dataplane/routing/forwarding.h"
#include "dataplane/session/route_table.h"

namespace switchyard {

class GroupSearch {
 public:
  GroupSearch(Runtime& runtime, Forwarding* const& forwarding, RouteTable& routes, Groups& groups)
      : runtime_(runtime), forwarding_(forwarding), routes_(routes), groups_(groups) {}

  // Of those that may read the topic and are at least so ready, or null.
  static const Subscriber* best_reader(Route& members, Bytes topic, Session::Readiness least);

  void begin(const record::GroupDelivery& delivery, Bytes packet);
  void receive(const record::GroupSearch& search, Bytes packet);

 private:
  bool try_here(const record::GroupSearch& search, Bytes packet);
  void pass_on(record::GroupSearch search, Bytes packet);

  Runtime& runtime_;
  Forwarding* const& forwarding_;
  RouteTable& routes_;
  Groups& groups_;
};

}  // namespace switchyard
