#include "dataplane/cluster/leader_epoch_cache.h"

#include <algorithm>

namespace switchyard::cluster {

std::optional<LeaderEpochCache> LeaderEpochCache::decode(Bytes bytes) {
  LeaderEpochCache epoch_cache;
  if (bytes.empty()) return epoch_cache;
  const std::size_t count = bytes.size() / sizeof(Epoch);
  if (bytes[0] != kVersion || bytes.size() % sizeof(Epoch) != 1 || count == 0 ||
      count > kMostEpochs)
    return {};
  std::vector<Epoch>& epochs = epoch_cache.epochs_;
  epochs.clear();
  for (bytes.remove_prefix(1); !bytes.empty(); bytes.remove_prefix(sizeof(Epoch))) {
    const auto epoch = load<Epoch>(bytes.data());
    if (epoch.number > UINT32_MAX || epoch.start.position >= log::kFurthestPosition) return {};
    if (!epochs.empty() && (epoch.number <= epochs.back().number ||
                            epoch.start.position < epochs.back().start.position))
      return {};
    epochs.push_back(epoch);
  }
  return epoch_cache;
}

std::string LeaderEpochCache::encode() const {
  std::string bytes(1, kVersion);
  for (const Epoch& epoch : epochs_) bytes += bytes_of(epoch);
  return bytes;
}

// An epoch that holds nothing of this log tells nothing about it.
void LeaderEpochCache::begin(std::uint32_t epoch, const log::Point& start, const log::Point& end) {
  std::erase_if(epochs_, [&](const Epoch& each) {
    return each.start.position >= end.position && each.number != 0;
  });
  std::erase_if(epochs_, [&](const Epoch& each) { return each.number >= epoch; });
  epochs_.push_back({epoch, end});
  while (epochs_.size() > kMostEpochs ||
         (epochs_.size() > 1 && epochs_[1].start.position < start.position))
    epochs_.erase(epochs_.begin());
}

std::optional<log::Point> LeaderEpochCache::shared_with(const LeaderEpochCache& leader,
                                                        const log::Point& end) const {
  for (auto own = epochs_.rbegin(); own != epochs_.rend(); ++own) {
    const auto theirs = std::ranges::find(leader.epochs_, own->number, &Epoch::number);
    if (theirs == leader.epochs_.end()) continue;
    log::Point shared = end;
    const auto lower_to = [&](const log::Point& point) {
      if (point.position < shared.position) shared = point;
    };
    if (own != epochs_.rbegin()) lower_to(std::prev(own)->start);
    if (theirs + 1 != leader.epochs_.end()) lower_to(theirs[1].start);
    return shared;
  }
  return {};
}

}  // namespace switchyard::cluster
