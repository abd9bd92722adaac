// Errands about streams. What they are given must outlive them.
#pragma once

#include "dataplane/shard/fabric.h"
#include "dataplane/stream/entries.h"

namespace switchyard::order {

// For every shard, and then the second for every shard.
Errand open_partitions(const std::shared_ptr<const stream::Directory>& directory);
Errand follow(const std::shared_ptr<const stream::Directory>& directory);

// The same. The second ends once this shard has committed all that the stream had taken, and gives
// the next offsets of its own partitions.
Errand fence(stream::StreamId id);
Errand settle(const stream::Stream& stream, stream::Offsets& offsets, std::string& error);

}  // namespace switchyard::order

namespace switchyard::inquiry {

// Of this shard's partitions.
Errand offsets_at(const stream::Stream& stream, WallTime time, stream::Offsets& offsets,
                  std::string& error);
// For the partition's shard.
Errand browse(stream::StreamId id, std::uint32_t partition, std::uint64_t offset, std::size_t limit,
              std::vector<stream::Copy>& found, std::string& error);

}  // namespace switchyard::inquiry
