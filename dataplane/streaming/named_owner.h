// One named subscription, on the shard that owns it. It connects the `Dispatcher` to the lanes, the
// clock and the disk. That shard's thread only.
#pragma once

#include <vector>

#include "dataplane/base/timer_wheel.h"
#include "dataplane/persistence/metadata_store.h"
#include "dataplane/streaming/dead_letters.h"
#include "dataplane/streaming/named_pulls.h"
#include "dataplane/streaming/replication.h"

namespace switchyard {

class NamedOwner final : private stream::DispatcherHost {
 public:
  NamedOwner(Runtime& runtime, Commits& commits, StateLog& state_log, MetadataStore& metadata,
             Recovery& recovery, PublishPolicy& policy, TransactionalOutbox& transactions,
             Replication* const& replication, NamedSubscriptions& named,
             std::shared_ptr<const stream::Stream> stream,
             std::shared_ptr<const stream::Subscription> subscription,
             const stream::Cursor* cursor);

  std::optional<stream::ConsumerId> join(const record::Join& join);
  void advance();
  // Writes the cursor with this turn, if it has changed, and brings the gauge up to date.
  void store();

  stream::Dispatcher dispatcher;
  DeadLetters letters;
  Pulls pulls{dispatcher};
  bool is_listed = false;  // For this turn's `advance`.

 private:
  void fetch(const stream::Fetch& fetch) override;
  void lease(stream::ConsumerId consumer, stream::DeliveryTag tag, std::uint32_t attempt,
             const stream::MessageRef& message) override;
  void report_stalled(stream::ConsumerId consumer) override;
  bool has_room_for_dead_letters() override { return letters.has_room(); }
  std::uint64_t dead_letters_end() override;
  bool add_dead_letter(const stream::MessageRef& message, std::uint32_t attempts,
                       stream::Outcome last) override;
  void note_expired() override;

  void write_cursor();
  void review();
  stream::SubscriptionId id() const { return dispatcher.subscription().id; }

  Runtime& runtime_;
  Commits& commits_;
  MetadataStore& metadata_;
  Replication* const& replication_;
  NamedSubscriptions& named_;
  std::vector<MemberId> members_;  // By consumer.
  Timer timer_;
  Instant reviewed_;
  Instant stored_;
  Instant next_dead_letter_;
  bool has_dead_lettered_ = false;
  bool waits_to_dead_letter_ = false;
};

}  // namespace switchyard
