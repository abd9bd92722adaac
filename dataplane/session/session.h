// The state of one client, connected or not. Its home shard's thread only.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "dataplane/access/acl_context.h"
#include "dataplane/base/index_table.h"
#include "dataplane/base/slab.h"
#include "dataplane/runtime/ack_token.h"
#include "dataplane/session/backlog.h"
#include "dataplane/session/connection.h"
#include "dataplane/session/delivery_queue.h"
#include "dataplane/session/persistent_state.h"
#include "dataplane/session/subscribe_job.h"
#include "dataplane/values/causes.h"

namespace switchyard {

using SessionId = Id<Session>;

// A PUBACK or PUBREC that waits for word from other shards, or behind one that does.
struct PendingAck {
  const char* detail = "";  // Null when it is the first of its session's `complaints`.
  std::uint32_t results_due = 0;
  std::uint16_t packet_id = 0;
  mqtt::Qos qos = mqtt::Qos::at_least_once;
  mqtt::Reason reason = mqtt::Reason::success;
  std::uint16_t count = 1;  // It stands for this many, with consecutive ids.
  // How many messages of its run have found a recipient, from the first. The rest get 0x10.
  std::uint16_t taken = UINT16_MAX;
  bool follows = false;  // It is for the same run as the one before, and shares its results.
};

struct Session {
  // While a full queue holds its publishers.
  struct Holding {
    HeldPublishers publishers;
    Timer deadline;  // Once it has passed, the queue drops instead until it has drained.
  };
  struct Throttle {
    Duration gap{};  // Between publishes.
    Instant paid_until;
    Timer timer;  // Set while it holds the client.
  };
  // What a member of shared groups can take, worst first.
  enum class Readiness : std::uint8_t { offline, busy, ready };
  // How far it is in losing its subscriptions, for having reached its quota.
  enum class Cutoff : std::uint8_t {
    none,
    unsubscribing,
    unsubscribed,  // Until its client is known to have heard.
  };

  Session(Pool& pool, Bytes id)
      : queue(pool), pending_acks(pool), client_id(pool, id), will(pool) {}

  // Null unless it can be sent to.
  Connection* open_connection() const {
    return connection != nullptr && connection->is_open() ? connection : nullptr;
  }
  // SUBACKs leave in order, so the last job tells whether any is owed.
  bool awaits_suback() const { return !jobs.empty() && !jobs.back().acknowledged; }
  std::optional<Bytes> username() const {
    return acl.user() != nullptr ? std::optional<Bytes>(acl.user()->name) : std::nullopt;
  }
  std::size_t queued_bytes() const {
    return queue.bytes() + (connection != nullptr ? connection->output.own_size() : 0);
  }

  // As a subscriber.
  Connection* connection = nullptr;
  DeliveryQueue queue;
  std::list<SubscribeJob> jobs;
  IndexTable subscriptions;           // From a route's index to its place among the subscribers.
  std::vector<std::uint32_t> groups;  // The indexes of its shared subscriptions' routes.
  std::unique_ptr<Holding> holding;
  std::unique_ptr<PersistentState> persistent;  // Null unless it is persistent.
  std::unique_ptr<Backlog> backlog;             // Null unless its queue has spilled.
  std::uint64_t dropped = 0;
  std::uint32_t exceptions = 0;   // How many of its subscriptions are `!` filters.
  std::uint32_t merge_place = 0;  // Scratch for merging overlapping subscriptions.
  Readiness readiness = Readiness::offline;
  Cutoff cutoff = Cutoff::none;
  bool was_told_of_cutoff = false;  // By Session Present 0, on its present connection.
  bool jobs_listed = false;
  bool drops_logged = false;
  bool consumes = false;  // It has, or has had, a named subscription.

  bool has_moved = false;  // Another node has its queue, so ending it drops nothing.

  // As a publisher.
  bool acks_are_stale = false;    // `pending_acks` were for a connection that has ended.
  bool publishes_freely = false;  // To any topic that does not start with '$', at any rate.
  std::optional<bool> keeps_to_one_partition;  // If its CONNECT said.
  std::uint32_t holds = 0;
  std::uint32_t staged = 0;  // Its messages that wait for, or behind, a QoS 2 message's commit.
  std::uint32_t first_pending_ack = 0;  // The sequence number of the oldest.
  Ring<PendingAck> pending_acks;
  std::unique_ptr<Buffer> complaints;  // Reason strings of pending acks, each ended by a NUL.
  IndexTable unreleased;               // The ids of QoS 2 messages that await PUBREL.

  std::unique_ptr<Throttle> throttle;

  // Its life.
  bool ended = false;  // Only its subscriptions are left, and they are being taken down.
  std::optional<CloseCause> last_close;
  access::AclContext acl;
  Buffer client_id;
  Buffer will;              // An MQTT 5 PUBLISH, or nothing.
  std::uint32_t claim = 0;  // In a cluster, the number under which a clean session holds its id.
  Instant subscribed_at;    // In a cluster, when it last got a SUBACK.
  std::uint32_t will_delay_seconds = 0;
  std::uint32_t expiry_seconds = 0;
  Instant disconnected_at;
  Timer timer;
};

inline PublisherAddress address_of(const Session& session, ShardIndex shard) {
  return {id_cast<void>(Slab<Session>::id_of(session)), shard, PublisherKind::mqtt};
}

}  // namespace switchyard
