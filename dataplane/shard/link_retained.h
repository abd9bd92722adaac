// Tasks by which the links read the retained values. Any thread may make one.
#pragma once

#include <optional>

#include "dataplane/shard/fabric.h"

namespace switchyard {

// One round of questions. Each shard has a part, which is its own until `shards_left` is 0.
struct RetainedQuery {
  static constexpr std::size_t kMostValueBytes = 4 * kMiB;  // Of one part, past its first value.

  struct Value {
    std::string topic;
    std::string packet;             // An MQTT 5 PUBLISH, or nothing if the topic has no value.
    std::optional<WallTime> since;  // If that is known.
  };
  struct Part {
    // Each topic that is read moves from the first of these to the second.
    std::vector<std::string> unread;
    std::vector<Value> values;
    // With a cursor, the next few topics that have values are listed. At the end it is reset.
    std::optional<ScanCursor> cursor;
    std::vector<std::string> listed;
    RetainedChanges changes;
  };

  explicit RetainedQuery(std::size_t shards) : parts(shards), shards_left(shards) {}

  std::vector<Part> parts;
  std::atomic<std::size_t> shards_left;  // Seq_cst: it publishes `parts`, and a doorbell follows.
};

namespace command {

// The values include every publish that any subscriber has had, and are on disk.
Task query_retained(std::shared_ptr<RetainedQuery> query);
// For the shard of the links' own session. The marker follows, in that session's queue, every
// message that has changed a retained value so far.
Task publish_marker(std::string payload);

}  // namespace command
}  // namespace switchyard
