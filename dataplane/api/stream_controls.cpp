#include "dataplane/api/stream_controls.h"

#include "dataplane/api/calls.h"
#include "dataplane/streaming/stream_tasks.h"

namespace switchyard {
namespace {

// Each shard fills in the offsets of its own partitions.
template <typename Make>
Result<stream::Offsets> gather_offsets(Fabric& fabric, const stream::Stream& stream, Make make) {
  stream::Offsets offsets(stream.partitions());
  std::vector<std::string> errors(fabric.shards());
  if (!run_everywhere(fabric, [&](std::size_t shard) { return make(offsets, errors[shard]); }))
    return stopping();
  for (const std::string& error : errors) {
    if (!error.empty()) return Error{error};
  }
  return offsets;
}

}  // namespace

Result<> StreamControls::install(const std::shared_ptr<const stream::Directory>& directory) {
  if (!run_everywhere(fabric_, [&](std::size_t) { return command::open_partitions(directory); }) ||
      !run_everywhere(fabric_, [&](std::size_t) { return command::follow(directory); })) {
    return stopping();
  }
  return {};
}

Result<stream::Offsets> StreamControls::fence(const stream::Stream& stream) {
  if (!run_everywhere(fabric_, [&](std::size_t) { return command::fence(stream.id); }))
    return stopping();
  return gather_offsets(fabric_, stream, [&](stream::Offsets& offsets, std::string& error) {
    return command::settle(stream, offsets, error);
  });
}

Result<stream::Offsets> StreamControls::offsets_at(const stream::Stream& stream, WallTime time) {
  return gather_offsets(fabric_, stream, [&](stream::Offsets& offsets, std::string& error) {
    return query::offsets_at(stream, time, offsets, error);
  });
}

Result<std::vector<stream::MessageCopy>> StreamControls::browse(const stream::Stream& stream,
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
