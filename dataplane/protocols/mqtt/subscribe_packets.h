// Handles SUBSCRIBE and UNSUBSCRIBE, over several turns if a packet has many filters. One shard's
// thread only.
#pragma once

#include <map>
#include <string>

#include "dataplane/mqtt/decode.h"
#include "dataplane/protocols/mqtt/fwd.h"
#include "dataplane/session/route_table.h"

namespace switchyard {

class SubscribePackets {
 public:
  SubscribePackets(Runtime& runtime, Sender& sender, RouteTable& routes,
                   Subscriptions& subscriptions, SubscribeJobs& jobs, Pacer& pacer)
      : runtime_(runtime), sender_(sender), routes_(routes), subscriptions_(subscriptions),
        jobs_(jobs), pacer_(pacer) {}

  // It stops when the pacer says so. Give it the same packet again while `has_more_filters`.
  mqtt::Fault handle(Connection& connection, const mqtt::Frame& frame);
  void abandon(Connection& connection) {
    if (std::exchange(connection.has_more_filters, false)) unfinished_.erase(&connection);
  }

 private:
  // How far a packet has got.
  struct Unfinished {
    mqtt::FilterList list;  // Only the size of its entries counts, since the packet moves.
    std::string reasons;
    const char* detail = "";
    std::size_t earlier_joins = SIZE_MAX;
  };

  Runtime& runtime_;
  Sender& sender_;
  RouteTable& routes_;
  Subscriptions& subscriptions_;
  SubscribeJobs& jobs_;
  Pacer& pacer_;
  std::map<const Connection*, Unfinished> unfinished_;
};

}  // namespace switchyard
