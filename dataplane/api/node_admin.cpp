#include "dataplane/api/node_admin.h"

#include <numeric>

#include "dataplane/broker/shard_calls.h"
#include "dataplane/peers/peer_tasks.h"
#include "dataplane/replication/producers.h"
#include "dataplane/replication/remote_gauges.h"
#include "dataplane/streaming/stream_tasks.h"

namespace switchyard {

Result<> NodeAdmin::install(const std::shared_ptr<const cluster::ClusterMetadata>& metadata) {
  return run_steps(fabric_, {cluster::install(metadata)});
}

bool NodeAdmin::takes_peers() const { return fabric_.takes_peers(); }

void NodeAdmin::admit(PeerSocket connection, const cluster::PeerIdentity& identity) {
  const auto handle = io::Handle{connection.socket_.release()};
  layers_.deposit(handle, std::move(connection.channel_));
  fabric_.post(identity.shard % fabric_.shards(), cluster::admit(handle, identity));
}

void NodeAdmin::note_failed_dial(const cluster::DialRequest& request) {
  fabric_.post(request.shard, cluster::note_failed_dial(request.node));
}

Result<cluster::NodeSet> NodeAdmin::connected() {
  auto sets = ask_everywhere<cluster::NodeSet>(fabric_, [](cluster::NodeSet& nodes) {
    return [&nodes](cluster::PeerRpc& peers) { nodes = peers.connected(); };
  });
  if (!sets) return sets.error();
  return std::accumulate(sets->begin(), sets->end(), sets->front(), std::bit_and());
}

Result<> NodeAdmin::refresh_gauges() {
  const Task poll = [token = std::optional<std::uint32_t>(), deadline = Instant()](
                        Runtime& runtime, cluster::RemoteGauges& gauges) mutable {
    if (!token) {
      token = gauges.poll();
      deadline = runtime.now + std::chrono::seconds(1);
    }
    return gauges.has_answers(*token) || runtime.now >= deadline ? Progress::done
                                                                 : Progress::waiting;
  };
  return run_steps(fabric_, {poll});
}

Result<> NodeAdmin::fence(stream::StreamId id) {
  if (!run_steps(fabric_, {command::fence(id)})) return stopping();
  return try_everywhere(fabric_, [id](std::string& error) {
    return [id, &error, deadline = std::optional<Instant>()](
               Runtime& runtime, cluster::Producers& producers) mutable {
      if (!deadline) deadline = runtime.now + std::chrono::seconds(5);
      if (producers.is_idle(id)) return Progress::done;
      if (runtime.now < *deadline) return Progress::waiting;
      error = "a partition of the stream takes no messages at present";
      return Progress::done;
    };
  });
}

Result<stream::Offsets> NodeAdmin::offsets_at(const stream::Stream& stream, WallTime time) {
  stream::Offsets offsets(stream.partitions(), kElsewhere);
  const Result<> read = try_everywhere(
      fabric_, [&](std::string& error) { return query::offsets_at(stream, time, offsets, error); });
  if (!read) return read.error();
  return offsets;
}

}  // namespace switchyard
