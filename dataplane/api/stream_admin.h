// What the control plane may ask of the shards about streams. Any thread but a shard's. Each call
// waits for the answer. An error means that the broker is stopping, or that the disk is at fault.
#pragma once

#include <memory>
#include <vector>

#include "dataplane/base/result.h"
#include "dataplane/stream/directory.h"
#include "dataplane/stream/entries.h"

namespace switchyard {

class Fabric;

class StreamAdmin {
 public:
  explicit StreamAdmin(Fabric& fabric) : fabric_(fabric) {}

  // Returns once every shard follows it. What it no longer has is deleted, so store it first. One
  // caller at a time, for this and `fence`.
  Result<> install(const std::shared_ptr<const stream::Directory>& directory);
  // Before partitions are added: stops the stream, waits until all that it has taken is on disk,
  // and gives the next offsets. Its messages wait until the next `install`, which must follow
  // whatever the outcome.
  Result<stream::Offsets> fence(const stream::Stream& stream);

  // In each partition, the offset of the first message stored at or after `time`, or the next one.
  Result<stream::Offsets> offsets_at(const stream::Stream& stream, WallTime time);
  // From `offset`, or from the first that is kept. A page also ends at about 16 MiB.
  Result<std::vector<stream::MessageCopy>> browse(const stream::Stream& stream,
                                                  std::uint32_t partition, std::uint64_t offset,
                                                  std::size_t limit);

 private:
  Fabric& fabric_;
};

}  // namespace switchyard
