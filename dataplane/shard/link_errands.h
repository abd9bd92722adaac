// What a shard does for the mesh links. Any thread may make a task; the rest is a shard's.
#pragma once

#include "dataplane/io/transport.h"
#include "dataplane/mqtt/frame.h"
#include "dataplane/session/run.h"
#include "dataplane/shard/fabric.h"
#include "dataplane/shard/filter_summary.h"

namespace switchyard {

// Passes an AUTH packet to the links' thread. False when it is not part of a tunnel.
bool take_tunnel_packet(Shard& shard, Connection& connection, const mqtt::Frame& frame);

// Why the session must refuse a run at QoS 1 or 2, if it is the links' own and a link that the run
// would cross cannot take it.
mqtt::Fault link_refusal(Shard& shard, const Session& session, const Run& run);

// The filters that something in this broker reads, apart from the links' own session.
struct FilterSurvey {
  explicit FilterSurvey(std::size_t shards) : found(shards), shards_left(shards) {}

  std::vector<FilterSummary> found;      // Each shard fills its own.
  std::atomic<std::size_t> shards_left;  // Seq_cst: it publishes `found`, and a doorbell follows.
};

namespace command {

// Closes the connection behind the packets if `is_last`.
Task send_in_tunnel(TunnelId tunnel, std::string packets, bool is_last);
// Serves the socket as the broker's own client, which has sent `connect` and needs no password.
// `take_socket` is not called if the broker is stopping.
Task adopt_own_client(std::function<io::Handle()> take_socket, std::string connect);
// These two are for the shard that owns the links' client id.
Task set_spool_gate(SpoolGate gate);
Task end_own_session(std::string client_id);
Task survey_filters(std::shared_ptr<FilterSurvey> survey);

}  // namespace command
}  // namespace switchyard
