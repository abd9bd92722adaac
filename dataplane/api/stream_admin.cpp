#include "dataplane/api/stream_admin.h"

#include "dataplane/broker/shard_calls.h"
#include "dataplane/streaming/stream_tasks.h"

namespace switchyard {
namespace {

// Each shard fills in the offsets of its own partitions.
template <typename Make>
Result<stream::Offsets> gather_offsets(Fabric& fabric, const stream::Stream& stream, Make make) {
  stream::Offsets offsets(stream.partitions());
  const Result<> filled = try_everywhere(fabric, [&](auto& error) { return make(offsets, error); });
  if (!filled) return filled.error();
  return offsets;
}

}  // namespace

Result<> StreamAdmin::install(const std::shared_ptr<const stream::Directory>& directory) {
  return run_steps(fabric_, {command::open_partitions(directory), command::follow(directory)});
}

Result<stream::Offsets> StreamAdmin::fence(const stream::Stream& stream) {
  if (!run_steps(fabric_, {command::fence(stream.id)})) return stopping();
  return gather_offsets(fabric_, stream, [&](stream::Offsets& offsets, std::string& error) {
    return command::settle(stream, offsets, error);
  });
}

Result<stream::Offsets> StreamAdmin::offsets_at(const stream::Stream& stream, WallTime time) {
  return gather_offsets(fabric_, stream, [&](stream::Offsets& offsets, std::string& error) {
    return query::offsets_at(stream, time, offsets, error);
  });
}

Result<std::vector<stream::MessageCopy>> StreamAdmin::browse(const stream::Stream& stream,
                                                             std::uint32_t partition,
                                                             std::uint64_t offset,
                                                             std::size_t limit) {
  std::vector<stream::MessageCopy> found;
  std::string error;
  if (!run_on(fabric_, stream.shard_of(partition, fabric_.shards()),
              query::browse(stream.id, partition, offset, limit, found, error))) {
    return stopping();
  }
  if (!error.empty()) return Error{error};
  return found;
}

}  // namespace switchyard
