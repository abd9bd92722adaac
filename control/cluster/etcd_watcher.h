// Keeps a snapshot of what etcd holds, by a watch. Any thread but a shard's.
#pragma once

#include "control/cluster/keys.h"
#include "control/cluster/worker.h"

namespace switchyard::cluster {

class EtcdWatcher {
 public:
  using OnChange = std::function<void(const std::shared_ptr<const EtcdSnapshot>&)>;

  explicit EtcdWatcher(Etcd& etcd) : etcd_(etcd) {}
  ~EtcdWatcher() { stop(); }

  // Reads all anew, and may throw a Refusal. Not once it has been started.
  std::shared_ptr<const EtcdSnapshot> look();
  // Both are called on its thread for each snapshot: before any other thread gets it, and after.
  void start(Warn warn, OnChange on_change, std::function<void()> after_change);
  void stop();

  std::shared_ptr<const EtcdSnapshot> snapshot() const;
  // False if the snapshot has not reached the revision within that time.
  bool await(std::int64_t revision, Duration patience) const;

 private:
  void publish(std::shared_ptr<const EtcdSnapshot> snapshot);

  Etcd& etcd_;
  OnChange on_change_;
  std::function<void()> after_change_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  std::shared_ptr<const EtcdSnapshot> snapshot_ = std::make_shared<EtcdSnapshot>();
  bool is_behind_compaction_ = false;
  Worker worker_;
};

inline std::shared_ptr<const ClusterMetadata> metadata_of(
    const std::shared_ptr<const EtcdSnapshot>& snapshot) {
  return {snapshot, &snapshot->metadata};
}

}  // namespace switchyard::cluster
