// Follows one unit's leader for one round: cuts off what the leader lacks, and then copies its log.
// One shard's thread only.
#pragma once

#include "dataplane/node/replica.h"

namespace switchyard::node {

class Follower {
 public:
  Follower(Agent& agent, Replica& replica, const Caller& leader, const frame::Lead& lead,
           Bytes lineage)
      : agent_(agent), replica_(replica), leader_(leader), lead_(lead),
        lineage_(*cluster::Lineage::decode(lineage)) {}

  bool follows(const Caller& leader, frame::Term term) const {
    return leader == leader_ && term == lead_.term;
  }
  std::uint32_t epoch() const { return lead_.term.epoch; }

  void receive(const frame::Copy& copy, Bytes tail);
  void receive(const frame::Place& place, Bytes text);
  // True while it must be called in each turn.
  bool advance();

 private:
  enum class Stage : std::uint8_t { cutting, recording, copying, lost };

  bool make_fit();
  bool append(std::uint64_t position, Bytes bytes);
  void report();

  Agent& agent_;
  Replica& replica_;
  const Caller leader_;
  const frame::Lead lead_;
  const cluster::Lineage lineage_;
  Stage stage_ = Stage::cutting;
  log::Ticket ticket_ = 0;  // Of the lineage, and then of the last place.
  std::uint64_t edition_ = 0;
  std::uint64_t stored_edition_ = 0;
  std::uint64_t reported_ = 0;
};

}  // namespace switchyard::node
