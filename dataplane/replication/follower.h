// Follows one replica group's leader for one round: cuts off what the leader lacks, and then copies
// its log. One shard's thread only.
#pragma once

#include "dataplane/replication/replica.h"

namespace switchyard::cluster {

class Follower {
 public:
  Follower(Commits& commits, PeerRpc& peers, Replica& replica, const Caller& leader,
           const frame::BeginEpoch& lead, Bytes epoch_cache)
      : commits_(commits), peers_(peers), replica_(replica), leader_(leader), lead_(lead),
        epoch_cache_(*LeaderEpochCache::decode(epoch_cache)) {}

  bool follows(const Caller& leader, frame::Term term) const {
    return leader == leader_ && term == lead_.term;
  }

  void receive(const frame::Copy& copy, Bytes tail);
  void receive(const frame::CursorCopy& cursor, Bytes text);
  // True while it must be called in each turn.
  bool advance();

 private:
  enum class Stage : std::uint8_t { cutting, recording, copying, lost };

  bool make_fit();
  bool append(std::uint64_t position, Bytes bytes);
  void report();

  Commits& commits_;
  PeerRpc& peers_;
  Replica& replica_;
  const Caller leader_;
  const frame::BeginEpoch lead_;
  const LeaderEpochCache epoch_cache_;
  Stage stage_ = Stage::cutting;
  log::Ticket ticket_ = 0;  // Of the leader-epoch cache, and then of the last cursor.
  std::uint64_t edition_ = 0;
  std::uint64_t stored_edition_ = 0;
  std::uint64_t reported_ = 0;
};

}  // namespace switchyard::cluster
