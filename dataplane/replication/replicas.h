// The replica groups whose logs this shard has. It takes the role in each that the cluster metadata
// gives it: to lead, to follow, or to hold nothing. One shard's thread only.
#pragma once

#include "dataplane/replication/follower.h"
#include "dataplane/replication/leader.h"
#include "dataplane/replication/producers.h"
#include "dataplane/streaming/named_fetches.h"

#include "dataplane/replication/log_owner.h"

namespace switchyard::cluster {

class Scrubber;

class Replicas final : public Replication, public PeerObserver {
 public:
  Replicas(Runtime& runtime, Commits& commits, MetadataStore& metadata_store, Recovery& recovery,
           Partitions& partitions, NamedFetches& named_fetches, NamedSubscriptions& named,
           PeerRpc& peers, Producers& producers, Scrubber& scrubber,
           SubscriptionTransport& subscription_rpc)
      : Replication(producers, subscription_rpc), runtime_(runtime), commits_(commits),
        metadata_store_(metadata_store), recovery_(recovery), partitions_(partitions),
        named_fetches_(named_fetches), named_(named), peers_(peers), producers_(producers),
        scrubber_(scrubber) {}

  void note_directory() override;
  bool serves(const log::Name& name) const override;
  void store_cursor(stream::SubscriptionId id, std::string cursor) override;
  std::uint64_t last_cursor(stream::SubscriptionId id) const override;
  std::optional<bool> has_stored_cursor(stream::SubscriptionId id,
                                        std::uint64_t edition) const override;

  // For an internal group whose slot is this shard's. Call it while the shard is being wired. After
  // appending, the owner requests a commit and calls `wake`.
  log::Log& adopt(ReplicaGroup group, LogOwner& owner);
  // Whether this shard leads the group, with enough replicas in sync and with its lease.
  bool may_acknowledge(ReplicaGroup group) const;
  // Proposes a new epoch under the assignment's successor.
  void hand_over(ReplicaGroup group);

  // The replica group is advanced before the turn ends.
  void wake(ReplicaGroup group);
  // For the log.
  std::string describe(ReplicaGroup group) const;

  void note_metadata(const ClusterMetadata& /*before*/) override { take_assignments(); }
  // Either way, each leader begins a new round with that node.
  void note_connected(NodeId node) override;
  void note_disconnected(NodeId node) override { note_connected(node); }
  void receive(const Caller& caller, const frame::BeginEpoch& lead, Bytes epoch_cache);
  const char* receive(const Caller& caller, const frame::Append& append, Bytes entries);
  void receive(const Caller& caller, const frame::Copy& copy, Bytes tail);
  void receive(const Caller& caller, const frame::CursorCopy& cursor, Bytes text);
  void receive(NodeId node, const frame::FollowerAck& ack);
  void tick() override;
  std::size_t advance();

  // For leaders.
  std::uint32_t next_round() { return ++last_round_; }
  void note_serving(ReplicaGroup group, bool is_serving);
  void note_high_water(const log::Name& name);
  // False if it is not yet `next`, or etcd cannot be reached.
  bool propose(ReplicaGroup group, const Assignment& assignment, Instant& next);

  // For the scrubber: the first at or after a replica group, or null.
  Replica* first_from(ReplicaGroup group);
  void note_damaged(Replica& replica);

 private:
  struct Invitation {
    Caller caller;
    frame::BeginEpoch lead;
    std::string epoch_cache;
  };

  struct LocalReplica : Replica {
    using Replica::Replica;

    LogOwner* owner = nullptr;
    bool owner_leads = false;
    std::unique_ptr<Leader> leader;
    std::optional<Follower> follower;
    std::optional<Invitation> early;           // For an epoch that this node has yet to hear of.
    std::optional<std::uint32_t> withdrew_in;  // The last epoch in which it had a role.
    bool is_emptying = false;
    Instant next_proposal;
    bool is_awake = false;
  };

  LocalReplica* find(ReplicaGroup group);
  // Null unless this shard leads it.
  Leader* leader_of(ReplicaGroup group) const;
  void take_assignments();
  void wake(LocalReplica& local);
  bool take_up_role(LocalReplica& local);
  static bool advance_owner(LocalReplica& local);
  bool has_withdrawn(LocalReplica& local);
  static bool make_empty(LocalReplica& local);
  static void drop_roles(LocalReplica& local, bool goes_on_leading = false);
  bool is_named_leader(const Assignment& assignment) const;
  Follower* follower_for(const Caller& caller, ReplicaGroup group, frame::Term term);

  Runtime& runtime_;
  Commits& commits_;
  MetadataStore& metadata_store_;
  Recovery& recovery_;
  Partitions& partitions_;
  NamedFetches& named_fetches_;
  NamedSubscriptions& named_;
  PeerRpc& peers_;
  Producers& producers_;
  Scrubber& scrubber_;
  std::map<ReplicaGroup, LocalReplica> locals_;
  std::vector<LocalReplica*> awake_;
  std::vector<LocalReplica*> advancing_;
  std::size_t wakings_ = 0;
  std::uint32_t last_round_ = 0;
};

// Checks the metadata store that a shard is to start with. It refuses a leader-epoch cache of a
// later version, which a replica would take for none, and replace.
Result<> check_epoch_caches(const std::map<std::uint64_t, std::string>& stored);

}  // namespace switchyard::cluster
