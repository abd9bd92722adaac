#include "control/streams/registry.h"

#include <fmt/core.h>

namespace switchyard {
namespace {

// Only what is asked for anew, so that a cluster which has lost nodes can still change its streams.
void check_replicas(const StreamSnapshot& before, const StreamSnapshot& after,
                    std::uint32_t nodes) {
  const auto needed_by = [](const auto* stream) {
    return stream != nullptr ? std::max((*stream)->replicas, (*stream)->min_in_sync) : 0;
  };
  after.directory.streams.for_each_change_since(
      before.directory.streams, [&](stream::StreamId, const auto* old, const auto* fresh) {
        if (fresh == nullptr || needed_by(fresh) <= std::max(nodes, needed_by(old))) return;
        throw Refusal(Status::conflict,
                      fmt::format("the stream \"{}/{}\" needs {} nodes, and there {}",
                                  (*fresh)->space, (*fresh)->name, needed_by(fresh),
                                  nodes == 1 ? "is one" : fmt::format("are {}", nodes)));
      });
}

}  // namespace

Result<> StreamRegistry::load() {
  Result<Pointer> read = read_stream_snapshot(store_);
  if (!read) return read.error();
  publish(*read);
  return {};
}

void StreamRegistry::attach(Shards shards) {
  const auto lock = hold();
  install_ = shards.install;
  shards_ = std::move(shards);
}

void StreamRegistry::follow(std::span<const Store::Write> writes) {
  const auto lock = begin_change();
  if (const Pointer next = follow_writes(*snapshot(), writes))
    or_refuse(activate(next), Status::unavailable);
}

Result<> StreamRegistry::install_again(const std::function<bool()>& is_wanted) {
  const auto lock = begin_change();
  return is_wanted() ? install(snapshot()) : Result<>();
}

stream::Offsets StreamRegistry::locate(const stream::Stream& stream,
                                       const StreamPosition& position) const {
  if (position.kind == StreamPosition::Kind::time)
    return or_refuse(shards_.offsets_at(stream, position.time), Status::unavailable);
  if (!shards_.has_fresh_gauges)
    return or_refuse(
        shards_.offsets_at(stream, position.kind == StreamPosition::Kind::latest ? WallTime::max()
                                                                                 : WallTime::min()),
        Status::unavailable);
  // Not zeros for the earliest: what retention has taken would count as lost.
  return read_gauges(stream, position.kind == StreamPosition::Kind::latest
                                 ? &stream::PartitionGauge::next_offset
                                 : &stream::PartitionGauge::first_offset);
}

void StreamRegistry::revise(StreamRevision& revision, const StreamSnapshot& base,
                            const Edit& edit) const {
  revision.locate_with(std::bind_front(&StreamRegistry::locate, this));
  edit(revision);
  revision.check_limits();
  if (shards_.count_nodes) check_replicas(base, *revision.snapshot(), shards_.count_nodes());
}

// A stream that gains partitions is fenced first, and the offsets at the fence are saved with it.
// It stays fenced until the next install, so a failure installs the old snapshot again.
void StreamRegistry::customize(Transaction::Part& part, StreamRevision& revision) {
  part.prepare = [this, &revision, writes = part.prepare] {
    for (const stream::Stream* const stream : revision.growing())
      revision.record_growth(stream->id, or_refuse(shards_.fence(*stream), Status::unavailable));
    return writes();
  };
  if (!revision.growing().empty()) part.cancel = [this] { static_cast<void>(install(snapshot())); };
  part.install = [this, usual = part.install] {
    Result<> installed = usual();
    if (shards_.on_change) shards_.on_change(*directory());
    return installed;
  };
}

// Readers get it last, so that they never ask the shards about a stream that those do not know.
Result<> StreamRegistry::activate(const Pointer& next) {
  Result<> installed = install(next);
  publish(next);
  return installed;
}

StreamRegistry::Applied StreamRegistry::apply(Transaction& transaction, const Json& document,
                                              AccessRegistry& rules) {
  RulesDocument access = read_rules(document);
  StreamsDocument streams = read_streams(document);
  const Edit edit = [&](StreamRevision& revision) { revision.merge(std::move(streams)); };
  return {rules.apply(transaction, std::move(access)), stage(transaction, edit)};
}

}  // namespace switchyard
