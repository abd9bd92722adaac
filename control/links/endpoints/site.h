// This broker as one site of the mesh: the state that its endpoints share, and the forwarding of a
// message from one to the others. The links' thread only.
#pragma once

#include "control/links/config/options.h"
#include "control/links/connection/environment.h"
#include "control/links/connection/node_channel.h"
#include "control/links/endpoints/endpoint.h"
#include "control/links/endpoints/retained_table.h"
#include "control/links/endpoints/retained_watch.h"

namespace switchyard::links {

// The state that survives a SpoolFailure.
struct LinkContext {
  const LinkOptions options;
  LinkGateway gateway;
  Environment& environment;
  std::map<EndpointId, LinkCounts> counts;
  NodeChannel nodes{gateway};
};

class Site {
 public:
  Site(LinkContext& given, LinkStore& loaded);

  // A message from an MQTT broker, this one or a bridge's, enters the mesh here.
  void originate(LinkEndpoint& from, mqtt::Publish message);
  // A message from another site.
  void forward(LinkEndpoint& from, LinkEnvelope& envelope);
  // A retained record from another site.
  void merge(LinkEndpoint& from, LinkEnvelope envelope);
  void commit();

  // The refresh that will cover every change of the routing so far. It is in force once the links'
  // own session has the subscriptions for it.
  std::uint64_t next_refresh() const { return refreshes + (routing.is_stale() ? 1 : 0); }
  bool is_in_force(std::uint64_t refresh) const { return refresh <= refreshes_in_force; }

  // While the broker's own clients are this far behind, the far ends are made to wait.
  bool is_congested() const;
  bool is_flooded() const;
  // At most 20 lines a second reach the log.
  void inform(const std::string& line) { log(context.options.inform, line); }
  void warn(const std::string& line) { log(context.options.warn, line); }

  LinkContext& context;
  LinkStore& store;
  Routing routing;
  // As of the start of this turn.
  Instant now = context.environment.now();
  WallTime wall = context.environment.wall();
  Limits limits;
  bool is_stopping = false;
  std::uint64_t refreshes = 0;
  std::uint64_t refreshes_in_force = 0;
  RetainedTable retained{*this};
  RetainedWatch watch{*this};
  std::map<EndpointId, std::unique_ptr<LinkEndpoint>> endpoints;

 private:
  bool may_enter(LinkEndpoint& from, const mqtt::Publish& message);
  bool is_within_limits(LinkEndpoint& from, const LinkEnvelope& envelope);
  void route(LinkEndpoint& from, LinkEnvelope& envelope);
  void log(const LinkOptions::Log& to, const std::string& line);

  // QoS 0 has its own sequence, and its duplicate filter is not stored.
  MessageId last_durable_;
  MessageId last_qos0_;
  DuplicateFilter seen_durable_{131'072};
  DuplicateFilter seen_qos0_{32'768};
  std::string routed_;  // The envelope that is being routed.
  Instant log_second_;
  std::size_t lines_logged_ = 0;
};

}  // namespace switchyard::links
