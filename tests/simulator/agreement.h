// Stands for etcd, and for the coordinator that runs the real planner on it: holds the one true
// metadata, and the leases.
#pragma once

#include "control/placement/planner.h"

namespace switchyard::testing {

class Agreement {
 public:
  static constexpr Duration kLease = std::chrono::seconds(2);

  // Few, so that runs stay quick, and so that sessions share them.
  static constexpr std::uint32_t kSessionPartitions = 4;

  std::shared_ptr<const cluster::ClusterMetadata> metadata() const { return metadata_; }
  std::int64_t revision() const { return revision_; }

  template <typename Change>
  void change(Change change) {
    auto next = std::make_shared<cluster::ClusterMetadata>(*metadata_);
    change(*next);
    metadata_ = std::move(next);
    ++revision_;
  }
  // False if the assignment has changed since the proposal's version.
  bool swap(const cluster::Proposal& proposal) {
    const cluster::Assignment* const before = metadata_->find(proposal.group);
    if ((before != nullptr ? before->version : 0) != proposal.assignment.version) return false;
    change([&](cluster::ClusterMetadata& metadata) {
      (metadata.assignments[proposal.group] = proposal.assignment).version = revision_ + 1;
    });
    return true;
  }

  // False if it had expired. The node is live either way.
  bool renew(cluster::NodeId node, Instant now) {
    leases_[node] = now + kLease;
    if (metadata_->live.contains(node)) return true;
    grant(node, now);
    return false;
  }
  void grant(cluster::NodeId node, Instant now) {
    leases_[node] = now + kLease;
    change([&](cluster::ClusterMetadata& metadata) {
      metadata.live.add(node);
      metadata.leaving.remove(node);
      metadata.leases[node] = revision_ + 1;
    });
  }
  void revoke(cluster::NodeId node) {
    change([&](cluster::ClusterMetadata& metadata) {
      metadata.live.remove(node);
      metadata.leaving.remove(node);
      metadata.leases[node] = 0;
    });
  }
  // As etcd does when it has been away.
  void extend_leases(Instant now) { leases_.fill(now + kLease); }

  void step(Instant now, const stream::Directory& directory) {
    for (const cluster::NodeId node : metadata_->live) {
      if (now >= leases_[node]) revoke(node);
    }
    for (const cluster::Proposal& proposal :
         placement::plan(*metadata_, placement::needs_of(directory, *metadata_), {}))
      swap(proposal);
  }

 private:
  std::shared_ptr<const cluster::ClusterMetadata> metadata_ =
      std::make_shared<cluster::ClusterMetadata>(
          cluster::ClusterMetadata{.session_partitions = kSessionPartitions});
  std::int64_t revision_ = 0;
  std::array<Instant, cluster::kLastNode + 1> leases_{};
};

}  // namespace switchyard::testing
