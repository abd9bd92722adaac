// Who published a message, and who must hear what became of it. A token travels with its message to
// every recipient, on any shard. Any thread.
#pragma once

#include <compare>
#include <cstdint>
#include <set>

#include "dataplane/base/slab.h"
#include "dataplane/mqtt/protocol.h"
#include "dataplane/runtime/route_address.h"

namespace switchyard {

enum class PublisherKind : std::uint8_t {
  internal,  // The broker itself, the REST API or another node. See `Backpressure::open`.
  mqtt,      // A session.
  count,
};

// A publisher, as any shard may name it. Without an id, it cannot be held.
struct PublisherAddress {
  Id<void> id;
  ShardIndex shard = 0;
  PublisherKind kind = PublisherKind::internal;
  auto operator<=>(const PublisherAddress&) const = default;
};

// The publishers that wait for one queue or lane to drain.
using HeldPublishers = std::set<PublisherAddress>;

struct AckToken {
  enum class Report : std::uint8_t {
    nothing,     // The message is the broker's own, or has been acknowledged already.
    refusal,     // No acknowledgement waits, so a refusal disconnects the publisher.
    result,      // The acknowledgement numbered `ack` waits for one result from each recipient.
    storing,     // A transaction waits for the same results, but has no publisher to refuse.
    aggregator,  // As `result`, for the aggregator numbered `ack` on `aggregator_shard`.
    storing_aggregator,  // The same, for what comes of a message that is `storing`.
  };

  bool awaits_results() const { return report >= Report::result; }
  bool is_aggregated() const { return report >= Report::aggregator; }
  // If not, nobody would send the message again, so a recipient takes it even past a quota.
  bool can_be_refused() const { return report != Report::nothing && !is_storing(); }
  bool is_storing() const {
    return report == Report::storing || report == Report::storing_aggregator;
  }
  // The shard that collects the results.
  ShardIndex home() const { return is_aggregated() ? aggregator_shard : publisher.shard; }
  bool is_derived() const { return depth != 0; }
  // Whether it is the message itself of a session partition's transaction, which a new leader may
  // publish again. Its recipients know the repeat by `transaction`.
  bool may_be_repeated() const { return transaction >> 63 != 0 && !is_derived(); }
  bool is_for_same_answer(const AckToken& other) const {
    return publisher == other.publisher && ack == other.ack && transaction == other.transaction &&
           report == other.report && aggregator_shard == other.aggregator_shard;
  }
  AckToken for_one() const {
    return {publisher, ack, report, depth, aggregator_shard, 1, transaction};
  }

  PublisherAddress publisher;
  std::uint32_t ack = 0;
  Report report = Report::nothing;
  std::uint8_t depth = 0;  // How many views lie between the message and what its publisher sent.
  ShardIndex aggregator_shard = 0;
  std::uint32_t weight = 1;       // How many messages a result is for.
  std::uint64_t transaction = 0;  // If it is set, the results go to that transaction instead.
};

// The result of a recipient that neither takes a message nor refuses it.
inline constexpr mqtt::Fault kNoRecipient{mqtt::Reason::no_matching_subscribers};

}  // namespace switchyard
