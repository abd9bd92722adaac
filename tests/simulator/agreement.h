// Stands for etcd, and for the coordinator that runs the real planner on it: holds the one true
// chart, and the leases.
#pragma once

#include "control/placement/planner.h"

namespace switchyard::testing {

class Agreement {
 public:
  static constexpr Duration kLease = std::chrono::seconds(4);

  std::shared_ptr<const cluster::Chart> chart() const { return chart_; }
  std::int64_t revision() const { return revision_; }

  template <typename Change>
  void change(Change change) {
    auto next = std::make_shared<cluster::Chart>(*chart_);
    change(*next);
    chart_ = std::move(next);
    ++revision_;
  }
  // False if the assignment has changed since the proposal's version.
  bool swap(const node::Proposal& proposal) {
    const cluster::Assignment* const before = chart_->find(proposal.unit);
    if ((before != nullptr ? before->version : 0) != proposal.assignment.version) return false;
    change([&](cluster::Chart& chart) {
      (chart.assignments[proposal.unit] = proposal.assignment).version = revision_ + 1;
    });
    return true;
  }

  // False if it had expired. The node is live either way.
  bool renew(cluster::NodeId node, Instant now) {
    leases_[node] = now + kLease;
    if (chart_->live.contains(node)) return true;
    change([&](cluster::Chart& chart) { chart.live.add(node); });
    return false;
  }
  // As etcd does when it has been away.
  void extend_leases(Instant now) { leases_.fill(now + kLease); }

  void step(Instant now, const stream::Directory& directory) {
    for (const cluster::NodeId node : chart_->live) {
      if (now >= leases_[node]) change([&](cluster::Chart& chart) { chart.live.remove(node); });
    }
    for (const node::Proposal& proposal :
         placement::plan(*chart_, placement::needs_of(directory), {}))
      swap(proposal);
  }

 private:
  std::shared_ptr<const cluster::Chart> chart_ = std::make_shared<cluster::Chart>();
  std::int64_t revision_ = 0;
  std::array<Instant, cluster::kLastNode + 1> leases_{};
};

}  // namespace switchyard::testing
