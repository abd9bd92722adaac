// Keeps a picture of what etcd holds, by a watch. Any thread but a shard's.
#pragma once

#include "control/cluster/keys.h"
#include "control/cluster/worker.h"

namespace switchyard::cluster {

class Observer {
 public:
  explicit Observer(Etcd& etcd) : etcd_(etcd) {}
  ~Observer() { stop(); }

  // Reads all anew, and may throw a Refusal. Not once it has been started.
  std::shared_ptr<const Picture> look();
  // Both are called on its thread for each picture: before any other thread gets it, and after.
  void start(Warn warn, std::function<void(const std::shared_ptr<const Picture>&)> on_change,
             std::function<void()> after_change);
  void stop();

  std::shared_ptr<const Picture> picture() const;
  // False if the picture has not reached the revision within that time.
  bool await(std::int64_t revision, Duration patience) const;

 private:
  void publish(std::shared_ptr<const Picture> picture);

  Etcd& etcd_;
  std::function<void(const std::shared_ptr<const Picture>&)> on_change_;
  std::function<void()> after_change_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  std::shared_ptr<const Picture> picture_ = std::make_shared<Picture>();
  bool is_behind_compaction_ = false;
  Worker worker_;
};

inline std::shared_ptr<const Chart> chart_of(const std::shared_ptr<const Picture>& picture) {
  return {picture, &picture->chart};
}

}  // namespace switchyard::cluster
