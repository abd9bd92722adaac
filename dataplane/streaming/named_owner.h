// One named subscription, on the shard that owns it: joins its state machine to the lanes, the
// clock and the disk. That shard's thread only.
#pragma once

#include <vector>

#include "dataplane/base/timer_wheel.h"
#include "dataplane/persistence/metadata_store.h"
#include "dataplane/streaming/dead_letters.h"
#include "dataplane/streaming/fwd.h"
#include "dataplane/streaming/named_pulls.h"
#include "dataplane/streaming/replication.h"

namespace switchyard {

class NamedOwner final : private stream::Outlet {
 public:
  NamedOwner(Runtime& runtime, Commits& commits, StateLog& state_log, MetadataStore& metadata,
             Recovery& recovery, PublishPolicy& policy, TransactionalOutbox& transactions,
             Replication* const& replication, NamedSubscriptions& named,
             std::shared_ptr<const stream::Stream> stream,
             std::shared_ptr<const stream::Subscription> subscription, const stream::Place* place);

  std::optional<stream::ConsumerId> join(const record::Join& join);
  void advance();
  // Writes the place with this turn, if it has changed, and brings the gauge up to date.
  void store();

  stream::Dispatcher dispatcher;
  DeadLetters letters;
  Pulls pulls{dispatcher};
  bool is_listed = false;  // For this turn's `advance`.

 private:
  void fetch(const stream::Fetch& fetch) override;
  void lease(stream::ConsumerId consumer, stream::Ticket ticket, std::uint32_t attempt,
             const stream::Parcel& message) override;
  void dismiss(stream::ConsumerId consumer) override;
  bool has_room_for_letters() override { return letters.has_room(); }
  std::uint64_t letters_end() override;
  bool bury(const stream::Parcel& message, std::uint32_t attempts, stream::Outcome last) override;
  void note_expired() override;

  void write_place();
  void review();
  stream::SubscriptionId id() const { return dispatcher.subscription().id; }

  Runtime& runtime_;
  Commits& commits_;
  MetadataStore& metadata_;
  Replication* const& replication_;
  NamedSubscriptions& named_;
  std::vector<SeatAddress> seats_;  // By consumer.
  Timer timer_;
  Instant reviewed_;
  Instant stored_;
  Instant next_burial_;
  bool has_buried_ = false;
  bool waits_to_bury_ = false;
};

}  // namespace switchyard
