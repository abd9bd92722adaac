// What the thread that runs the mesh links may ask of the shards. That thread only, but for `wake`.
// No call waits for a shard.
#pragma once

#include "dataplane/base/doorbell.h"
#include "dataplane/base/result.h"
#include "dataplane/values/limits.h"
#include "dataplane/values/link_log.h"
#include "dataplane/values/links.h"

namespace switchyard {

class Fabric;

class LinkGateway {
 public:
  explicit LinkGateway(Fabric& fabric) : fabric_(fabric) {}

  // Until it is open, a tunnel's packets are protocol errors.
  void set_open(bool is_open);
  // Whether to pass on the tunnels of users who may read $SYS/mesh only by a wildcard.
  void admit_without_grants(bool admits);
  std::vector<TunnelPiece> take_pieces();
  // Closes the connection behind the packets if `is_last`.
  void send(const TunnelId& tunnel, std::string packets, bool is_last);

  // The doorbell rings when the state changes, and when a call is done. One write at a time.
  LinkLogState log_state() const;
  void begin(const std::shared_ptr<LinkLogOpen>& call);
  void begin(const std::shared_ptr<LinkLogRead>& call);
  void begin(const std::shared_ptr<LinkLogWrite>& call);
  void release_log(std::uint64_t term);

  // In a cluster, to and from the links of other nodes. Messages keep their order, but may be lost.
  void send_to_node(std::uint8_t node, std::string message);
  std::vector<NodeMessage> take_node_messages();

  // A non-blocking connection to this broker, on which `connect` counts as sent.
  Result<Descriptor> connect_own(Bytes client_id, std::string connect);
  // These act on the session of that connection, and do nothing while another node serves it.
  void end_own_session(const std::string& client_id);
  void set_spool_gate(Bytes client_id, SpoolGate gate);
  // The marker follows, in its queue, every message that has changed a retained value so far.
  void publish_marker(Bytes client_id, std::string payload);

  // While there are links, the shards note changes of routes and of retained values.
  void set_has_links(bool has_links);
  // Whether a survey may find something other than at the last call.
  bool take_route_changes();
  // The doorbell rings when no shard is left.
  std::shared_ptr<const FilterSurvey> begin_survey();

  std::size_t shards() const;
  std::size_t owner_of(Bytes topic) const;
  // Whether a query would find changes.
  bool has_retained_changes() const;
  // The values include every publish that any subscriber has had, and are on disk. The doorbell
  // rings when no shard is left.
  void begin_query(const std::shared_ptr<RetainedQuery>& query);

  Limits limits() const;

  // Arm it, look for work, and only then wait for its descriptor.
  Doorbell& doorbell();
  bool has_input() const;  // Pieces, or messages from other nodes.
  void wake();

 private:
  Fabric& fabric_;
  std::uint64_t subscriptions_ = 0;
};

}  // namespace switchyard
