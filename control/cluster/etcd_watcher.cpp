#include "control/cluster/etcd_watcher.h"

namespace switchyard::cluster {

std::shared_ptr<const EtcdSnapshot> EtcdWatcher::look() {
  const Etcd::Listing listing = etcd_.list(kStatePrefix);
  if (listing.revision < snapshot()->revision)
    throw Refusal(Status::failed,
                  "etcd has gone back in time, as after a restore; restart every node");
  const auto fresh = std::make_shared<EtcdSnapshot>();
  for (const Etcd::Entry& entry : listing.entries) fresh->take(entry);
  fresh->revision = listing.revision;
  publish(fresh);
  return fresh;
}

void EtcdWatcher::start(Warn warn, OnChange on_change, std::function<void()> after_change) {
  on_change_ = std::move(on_change);
  after_change_ = std::move(after_change);
  worker_.start("etcd-watch", std::move(warn), [this] {
    if (is_behind_compaction_) look();
    const auto take = [this](const std::vector<Etcd::Entry>& entries) {
      const auto next = std::make_shared<EtcdSnapshot>(*snapshot());
      for (const Etcd::Entry& entry : entries) next->take(entry);
      publish(next);
    };
    is_behind_compaction_ = false;
    is_behind_compaction_ =
        etcd_.watch(kStatePrefix, snapshot()->revision, take) == Etcd::WatchEnd::compacted;
    return std::chrono::milliseconds(1);
  });
}

void EtcdWatcher::stop() {
  etcd_.stop_watching();
  worker_.stop();
}

void EtcdWatcher::publish(std::shared_ptr<const EtcdSnapshot> snapshot) {
  if (on_change_) on_change_(snapshot);
  const std::lock_guard lock(mutex_);
  snapshot_.swap(snapshot);
  changed_.notify_all();
  if (after_change_) after_change_();
}

std::shared_ptr<const EtcdSnapshot> EtcdWatcher::snapshot() const {
  const std::lock_guard lock(mutex_);
  return snapshot_;
}

bool EtcdWatcher::await(std::int64_t revision, Duration patience) const {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, patience, [&] { return snapshot_->revision >= revision; });
}

}  // namespace switchyard::cluster
