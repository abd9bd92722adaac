#include "dataplane/api/node_controls.h"

#include <algorithm>
#include <numeric>

#include "dataplane/broker/shard_calls.h"
#include "dataplane/node/errands.h"
#include "dataplane/streaming/stream_tasks.h"

namespace switchyard {

namespace {

Result<> first_of(const std::vector<std::string>& errors) {
  const auto error =
      std::ranges::find_if(errors, [](const std::string& each) { return !each.empty(); });
  return error != errors.end() ? Result<>(Error{*error}) : Result<>();
}

}  // namespace

Result<> NodeControls::install(const std::shared_ptr<const cluster::Chart>& chart) {
  if (!run_everywhere(fabric_, [&](std::size_t) { return node::install(chart); }))
    return stopping();
  return {};
}

bool NodeControls::takes_trunks() const { return fabric_.takes_trunks(); }

void NodeControls::admit(NodeLine line, const node::Greeting& greeting) {
  const auto handle = io::Handle{line.socket_.release()};
  layers_.deposit(handle, std::move(line.channel_));
  fabric_.post(greeting.shard % fabric_.shards(), node::admit(handle, greeting));
}

void NodeControls::note_failed_dial(const node::DialWish& wish) {
  fabric_.post(wish.shard, node::note_failed_dial(wish.node));
}

Result<cluster::NodeSet> NodeControls::connected() {
  std::vector<cluster::NodeSet> sets(fabric_.shards());
  if (!run_everywhere(fabric_,
                      [&](std::size_t shard) { return node::connected_nodes(sets[shard]); }))
    return stopping();
  return std::accumulate(sets.begin(), sets.end(), sets[0], std::bit_and());
}

Result<> NodeControls::refresh_figures() {
  if (!run_everywhere(fabric_, [](std::size_t) { return node::refresh_figures(); }))
    return stopping();
  return {};
}

Result<> NodeControls::fence(stream::StreamId id) {
  std::vector<std::string> errors(fabric_.shards());
  if (!run_everywhere(fabric_, [&](std::size_t) { return command::fence(id); }) ||
      !run_everywhere(fabric_,
                      [&](std::size_t shard) { return node::drain_stream(id, errors[shard]); }))
    return stopping();
  return first_of(errors);
}

Result<stream::Offsets> NodeControls::offsets_at(const stream::Stream& stream, WallTime time) {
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
