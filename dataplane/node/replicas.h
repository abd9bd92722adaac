// The units whose logs this shard has. It gives each the part that the chart says: to lead, to
// follow, or to hold nothing. One shard's thread only.
#pragma once

#include "dataplane/node/follower.h"
#include "dataplane/node/leader.h"

namespace switchyard::node {

class Replicas {
 public:
  Replicas(Agent& agent, Shard& shard) : agent_(agent), shard_(shard) {}

  // Null unless this shard leads it.
  Leader* leader_of(Unit unit) const;
  // The unit is advanced before the turn ends.
  void wake(Unit unit);
  // For the log.
  std::string describe(Unit unit) const;

  void note_directory();
  void note_chart();
  void note_trunk_changed(NodeId node);
  void take_request(const Caller& caller, Bytes request);
  void receive(NodeId node, const frame::Following& following);
  void tick();
  std::size_t advance();

  // For leaders.
  std::uint32_t next_round() { return ++last_round_; }
  void note_serving(Unit unit, bool is_serving);
  // False if it is not yet `next`, or etcd cannot be reached.
  bool propose(Unit unit, const Assignment& assignment, Instant& next);

  // For the scrubber: the first at or after a unit, or null.
  Replica* first_from(Unit unit);
  void note_damaged(Replica& replica);

 private:
  struct Part {
    Part(Shard& shard, Unit unit) : replica(shard, unit) {}

    Replica replica;
    std::unique_ptr<Leader> leader;
    std::optional<Follower> follower;
    std::optional<std::uint32_t> withdrew_in;  // The last epoch in which it had a part.
    bool is_emptying = false;
    Instant next_proposal;
    bool is_awake = false;
  };

  Part* find(Unit unit);
  void wake(Part& part);
  bool take_up_part(Part& part);
  bool has_withdrawn(Part& part);
  static bool make_empty(Part& part);
  static void drop_roles(Part& part);
  Follower* follower_for(const Caller& caller, Unit unit, frame::Term term);
  void take_lead(const Caller& caller, const frame::Lead& lead, Bytes lineage);

  Agent& agent_;
  Shard& shard_;
  std::map<Unit, Part> parts_;
  std::vector<Part*> awake_;
  std::vector<Part*> advancing_;
  std::size_t wakings_ = 0;
  std::uint32_t last_round_ = 0;
};

}  // namespace switchyard::node
