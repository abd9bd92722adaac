#include "dataplane/api/node_admin.h"

#include <algorithm>
#include <numeric>

#include "dataplane/broker/shard_calls.h"
#include "dataplane/peers/peer_tasks.h"
#include "dataplane/replication/replication_tasks.h"
#include "dataplane/streaming/stream_tasks.h"

namespace switchyard {

namespace {

Result<> first_of(const std::vector<std::string>& errors) {
  const auto error =
      std::ranges::find_if(errors, [](const std::string& each) { return !each.empty(); });
  return error != errors.end() ? Result<>(Error{*error}) : Result<>();
}

}  // namespace

Result<> NodeAdmin::install(const std::shared_ptr<const cluster::ClusterMetadata>& metadata) {
  if (!run_everywhere(fabric_, [&](std::size_t) { return cluster::install(metadata); }))
    return stopping();
  return {};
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
  std::vector<cluster::NodeSet> sets(fabric_.shards());
  if (!run_everywhere(fabric_,
                      [&](std::size_t shard) { return cluster::connected_nodes(sets[shard]); }))
    return stopping();
  return std::accumulate(sets.begin(), sets.end(), sets[0], std::bit_and());
}

Result<> NodeAdmin::refresh_gauges() {
  if (!run_everywhere(fabric_, [](std::size_t) { return cluster::refresh_gauges(); }))
    return stopping();
  return {};
}

Result<> NodeAdmin::fence(stream::StreamId id) {
  std::vector<std::string> errors(fabric_.shards());
  if (!run_everywhere(fabric_, [&](std::size_t) { return command::fence(id); }) ||
      !run_everywhere(fabric_,
                      [&](std::size_t shard) { return cluster::drain_stream(id, errors[shard]); }))
    return stopping();
  return first_of(errors);
}

Result<stream::Offsets> NodeAdmin::offsets_at(const stream::Stream& stream, WallTime time) {
  stream::Offsets offsets(stream.partitions(), kElsewhere);
  std::vector<std::string> errors(fabric_.shards());
  if (!run_everywhere(fabric_, [&](std::size_t shard) {
        return query::offsets_at(stream, time, offsets, errors[shard]);
      }))
    return stopping();
  if (Result<> read = first_of(errors); !read) return read.error();
  return offsets;
}

}  // namespace switchyard
