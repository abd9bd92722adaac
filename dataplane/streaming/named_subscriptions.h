// Runs the named subscriptions that this shard owns, and looks up any subscription by name or id.
// One shard's thread only.
#pragma once

#include <unordered_map>

#include "dataplane/runtime/runtime.h"
#include "dataplane/streaming/named_owner.h"

namespace switchyard {

class NamedSubscriptions {
 public:
  NamedSubscriptions(Runtime& runtime, Commits& commits, StateLog& state_log,
                     MetadataStore& metadata, Recovery& recovery, PublishPolicy& policy,
                     TransactionalOutbox& transactions, Replication* const& replication,
                     NamedFetches& fetches, NamedConsumers& consumers)
      : runtime_(runtime), commits_(commits), state_log_(state_log), metadata_(metadata),
        recovery_(recovery), policy_(policy), transactions_(transactions),
        replication_(replication), fetches_(fetches), consumers_(consumers) {}

  // Call with the partitions' `install`, so that a growth is known before it has any message.
  void install(std::shared_ptr<const stream::Directory> directory);
  const stream::Directory& directory() const { return *directory_; }
  bool exists(stream::SubscriptionId id) const { return all_.contains(id); }
  // Null if it does not exist.
  const stream::Subscription* find(stream::SubscriptionId id) const {
    const auto found = all_.find(id);
    return found == all_.end() ? nullptr : found->second.second.get();
  }
  ShardIndex owner_of(stream::SubscriptionId id) const;
  // By `$sub/NAMESPACE/NAME/SUBSCRIPTION`. 0 for none.
  stream::SubscriptionId id_of(Bytes filter) const;

  // Null unless it runs here. The owner is given the present time, and advances before the turn
  // ends.
  NamedOwner* wake(stream::SubscriptionId id);
  // Why a subscription that should run here does not.
  Error absence_of(stream::SubscriptionId id) const;

  // In a cluster: starts or stops its owner, as this shard has come to lead it or ceased to.
  void reconsider(stream::SubscriptionId id);
  // To the shard `to`, or in a cluster to wherever it belongs.
  template <typename Record, typename... Tails>
  void send(std::size_t to, const Record& record, Tails... tails) {
    if (replication_) return replication_->transport.send(record, tails...);
    runtime_.outbox.send(static_cast<ShardIndex>(to), record, tails...);
  }

  void receive(const record::Join& join);
  void receive(const record::Leave& leave);
  void receive(const record::Settle& settle);
  void receive(const record::Fetched& fetched, Bytes tail);
  void take_reading(const record::Fetch& asked, const log::Reading& reading,
                    stream::SourceState state);

  bool has_work() const { return !awake_.empty(); }
  std::size_t advance() { return has_work() ? step() : 0; }
  // As the broker stops.
  void store_all();

 private:
  void start(const std::shared_ptr<const stream::Stream>& stream,
             const std::shared_ptr<const stream::Subscription>& subscription);
  void stop(stream::SubscriptionId id);
  void add_all_of(const std::shared_ptr<const stream::Stream>& stream);
  // Whether there were any.
  bool remove_deleted_of(const stream::Stream& stream);
  void remove_leftovers();
  std::size_t step();

  Runtime& runtime_;
  Commits& commits_;
  StateLog& state_log_;
  MetadataStore& metadata_;
  Recovery& recovery_;
  PublishPolicy& policy_;
  TransactionalOutbox& transactions_;
  Replication* const& replication_;
  NamedFetches& fetches_;
  NamedConsumers& consumers_;
  std::shared_ptr<const stream::Directory> directory_ = std::make_shared<stream::Directory>();
  std::unordered_map<stream::SubscriptionId, std::pair<std::shared_ptr<const stream::Stream>,
                                                       std::shared_ptr<const stream::Subscription>>>
      all_;
  std::unordered_map<stream::SubscriptionId, NamedOwner> owned_;
  std::unordered_map<stream::SubscriptionId, Error> unreadable_;  // Their cursors are left alone.
  bool has_directory_ = false;
  std::vector<NamedOwner*> awake_;
  std::vector<log::Frame> frames_;
};

}  // namespace switchyard
