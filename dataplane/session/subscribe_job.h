// The state of a SUBSCRIBE, from its arrival until its last retained message is queued. One shard's
// thread only.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dataplane/base/index_table.h"
#include "dataplane/message/message.h"
#include "dataplane/runtime/route_address.h"

namespace switchyard {

// Where a scan of one shard's retained messages goes on.
struct ScanCursor {
  std::uint32_t filter = 0;
  std::string from;              // The first topic that has not been examined.
  std::uint32_t next_bytes = 0;  // The size of its value, if that is what stopped the scan.
};

// Gathers a new subscriber's retained messages from every shard, a batch at a time.
struct RetainedWalk {
  enum class Stage : std::uint8_t {
    unstarted,
    settling,  // Earlier publishes are reaching the shards that keep their topics.
    ready,     // Waits for room in the queue.
    in_line,   // Waits for its turn to fetch.
    fetching,
    catching_up,  // Live messages older than the batch are reaching this shard.
  };
  struct Found {
    Message message;
    RouteId route;
  };

  explicit RetainedWalk(Pool& pool) : reserved(pool), overtaken_memory(pool) {}

  Stage stage = Stage::unstarted;
  std::vector<RouteId> routes;
  std::size_t slice_begin = 0;  // The routes that the shards are scanning for.
  std::size_t slice_end = 0;
  std::string keys;  // Those of `routes`, each behind its 32-bit size.
  std::size_t slice_keys_begin = 0;
  std::size_t slice_keys_end = 0;
  std::vector<ScanCursor> cursors;  // By shard.
  std::size_t replies_due = 0;
  Charge reserved;  // For what those replies may bring.
  std::uint64_t barrier = 0;
  std::vector<Found> batch;
  // Hashes of the topics that went out live meanwhile, whose retained values would now be stale.
  IndexTable overtaken;
  Charge overtaken_memory;
  bool is_resumed = false;  // After a restart, which has forgotten those.
  bool abandoned = false;   // There were too many of them.
};

// The SUBSCRIBE packets that one client sent in one turn.
struct SubscribeJob {
  // A named subscription whose owner may yet refuse it.
  struct Join {
    RouteId route;
    std::size_t reason_at = SIZE_MAX;  // In `subacks`.
  };

  SubscribeJob(Pool& pool, std::uint64_t number, std::uint64_t made_in)
      : id(number), turn(made_in), walk(pool) {}

  std::uint64_t id;
  std::uint64_t turn;
  std::uint64_t route_ticket = 0;
  std::uint64_t node_ticket = 0;
  std::uint64_t commit_ticket = 0;
  std::vector<RouteId> groups;  // Shared subscriptions whose owner has yet to answer.
  std::vector<Join> joins;
  std::string subacks;
  std::size_t suback_count = 0;
  bool acknowledged = false;
  RetainedWalk walk;
};

}  // namespace switchyard
