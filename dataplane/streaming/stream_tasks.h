// Tasks about streams. What they are given must outlive them.
#pragma once

#include "dataplane/runtime/task.h"
#include "dataplane/stream/directory.h"
#include "dataplane/stream/entries.h"

namespace switchyard::command {

// To install a directory, run `open_partitions` on every shard, and then `follow` on every shard.
Task open_partitions(const std::shared_ptr<const stream::Directory>& directory);
Task follow(const std::shared_ptr<const stream::Directory>& directory);

// To add partitions, run `fence` on every shard, and then `settle`. That ends once the shard has
// committed all that the stream had taken, and gives the next offsets of its own partitions.
Task fence(stream::StreamId id);
Task settle(const stream::Stream& stream, stream::Offsets& offsets, std::string& error);

}  // namespace switchyard::command

namespace switchyard::query {

// Of this shard's partitions.
Task offsets_at(const stream::Stream& stream, WallTime time, stream::Offsets& offsets,
                std::string& error);
// For the partition's shard.
Task browse(stream::StreamId id, std::uint32_t partition, std::uint64_t offset, std::size_t limit,
            std::vector<stream::MessageCopy>& found, std::string& error);

}  // namespace switchyard::query
