#include "control/cluster/observer.h"

namespace switchyard::cluster {

std::shared_ptr<const Picture> Observer::look() {
  const Etcd::Listing listing = etcd_.list(kStatePrefix);
  if (listing.revision < picture()->revision)
    throw Refusal(Status::failed,
                  "etcd has gone back in time, as after a restore; restart every node");
  const auto fresh = std::make_shared<Picture>();
  for (const Etcd::Entry& entry : listing.entries) fresh->take(entry);
  fresh->revision = listing.revision;
  publish(fresh);
  return fresh;
}

void Observer::start(Warn warn,
                     std::function<void(const std::shared_ptr<const Picture>&)> on_change,
                     std::function<void()> after_change) {
  on_change_ = std::move(on_change);
  after_change_ = std::move(after_change);
  worker_.start("etcd-watch", std::move(warn), [this] {
    if (is_behind_compaction_) look();
    const auto take = [this](const std::vector<Etcd::Entry>& entries) {
      const auto next = std::make_shared<Picture>(*picture());
      for (const Etcd::Entry& entry : entries) next->take(entry);
      publish(next);
    };
    is_behind_compaction_ = false;
    is_behind_compaction_ =
        etcd_.watch(kStatePrefix, picture()->revision, take) == Etcd::WatchEnd::compacted;
    return std::chrono::milliseconds(1);
  });
}

void Observer::stop() {
  etcd_.stop_watching();
  worker_.stop();
}

void Observer::publish(std::shared_ptr<const Picture> picture) {
  if (on_change_) on_change_(picture);
  const std::lock_guard lock(mutex_);
  picture_.swap(picture);
  changed_.notify_all();
  if (after_change_) after_change_();
}

std::shared_ptr<const Picture> Observer::picture() const {
  const std::lock_guard lock(mutex_);
  return picture_;
}

bool Observer::await(std::int64_t revision, Duration patience) const {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, patience, [&] { return picture_->revision >= revision; });
}

}  // namespace switchyard::cluster
