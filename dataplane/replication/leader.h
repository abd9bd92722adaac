// Leads one replica group for one epoch: appends to its log, copies that to the followers, moves
// the high-water mark, and acknowledges. One shard's thread only.
#pragma once

#include "dataplane/replication/replica.h"

namespace switchyard::cluster {

class Replicas;

class Leader {
 public:
  Leader(Runtime& runtime, Commits& commits, PeerRpc& peers, Replicas& replicas, Replica& replica);
  Leader(const Leader&) = delete;
  Leader& operator=(const Leader&) = delete;

  std::uint32_t epoch() const { return epoch_; }
  // Whether every in-sync replica has its log as it began the epoch.
  bool is_established() const { return is_established_; }
  bool has_quorum() const;

  void receive(const Caller& caller, const frame::Append& append, Bytes entries);
  void receive(NodeId node, const frame::FollowerAck& ack);
  // The assignment has changed, within the epoch.
  void note_assignment();
  void note_connection_changed(NodeId node);
  void tick();
  // After the turn's commit has begun. True while it must be called in each turn.
  bool advance();
  // Before it is destroyed.
  void step_down();

  void store_cursor(std::string text);
  std::uint64_t last_cursor() const { return last_edition_; }
  bool has_stored_cursor(std::uint64_t edition) const;

 private:
  // A follower, as its leader knows it.
  struct FollowerState {
    NodeId node;
    std::uint32_t round = 0;
    std::optional<log::Point> confirmed;  // Nothing until it has answered in this round.
    std::uint64_t confirmed_edition = 0;
    // What it has been sent.
    log::Point next;
    std::uint64_t batch_changes = 0;
    std::uint64_t edition = 0;
    std::pair<std::uint64_t, std::uint64_t> bounds;  // The log's start and high-water mark.
    bool is_reading = false;
    Instant rests_until;
    // It last had all that the leader had at `caught_up_at`.
    Instant caught_up_at;
    Instant goal_set_at;
    std::uint64_t goal = 0;
    std::uint64_t goal_edition = 0;
  };

  struct Waiter {
    std::uint64_t position;
    Caller caller;
    std::uint64_t number;
  };

  // It counts once the dead letters that it speaks of can no longer be cut off.
  struct PendingCursor {
    std::uint64_t edition;
    std::uint64_t position;
    std::string text;
  };

  // leader.cpp
  bool is_open() const;

  NodeSet bound_to() const;
  void update();
  void acknowledge();
  void store_due_cursors();
  bool is_lagging(FollowerState& follower);
  void review_in_sync();
  NodeId find_successor() const;

  // leader_copies.cpp
  FollowerState* find(NodeId node);
  void begin_round(FollowerState& follower);
  void invite(FollowerState& follower);
  bool feed(FollowerState& follower);
  void send_copy(FollowerState& follower, std::uint64_t position, Bytes bytes,
                 const log::Point& next);
  void read_for(FollowerState& follower);

  Runtime& runtime_;
  Commits& commits_;
  PeerRpc& peers_;
  Replicas& replicas_;
  Replica& replica_;
  const std::uint32_t epoch_;
  const log::Point epoch_start_;
  log::Ticket opening_ =
      0;  // The commit of its leader-epoch cache, which must come before any frame's.
  bool is_established_ = false;
  bool has_acknowledged_ = false;
  std::vector<FollowerState> followers_;
  Ring<Waiter> waiters_;  // The producers' windows bound it.
  NodeSet proposed_;      // They may have become in sync without its knowing.
  Instant next_proposal_;
  Instant last_connected_;
  std::deque<PendingCursor> cursors_;  // The oldest that does not count yet, and the newest.
  std::uint64_t edition_;              // Of the one that counts.
  std::uint64_t last_edition_;
  log::Ticket cursor_ticket_ = 0;
  std::string scratch_;
  std::vector<std::optional<log::Point>> confirmed_;
  std::vector<Waiter> answers_;
  // For reads that outlast the leader.
  const std::shared_ptr<Leader*> life_ = std::make_shared<Leader*>(this);
};

}  // namespace switchyard::cluster
