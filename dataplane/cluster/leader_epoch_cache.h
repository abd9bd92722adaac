// Where in a replica's log each leader's epoch begins. Two replicas' logs are the same up to the
// end of the last epoch that both know. Any thread.
#pragma once

#include <optional>
#include <vector>

#include "dataplane/log/format.h"

namespace switchyard::cluster {

class LeaderEpochCache {
 public:
  static constexpr char kVersion = 1;  // The first byte.
  static constexpr std::size_t kMostEpochs = 1024;

  // No bytes give that of a log which has never had a leader.
  static std::optional<LeaderEpochCache> decode(Bytes bytes);
  std::string encode() const;

  std::uint32_t last_epoch() const { return static_cast<std::uint32_t>(epochs_.back().number); }
  // For a new leader, whose log runs from `start` to `end`.
  void begin(std::uint32_t epoch, const log::Point& start, const log::Point& end);
  // How much of this log, which ends at `end`, the leader's has too. Nothing if that is not known.
  std::optional<log::Point> shared_with(const LeaderEpochCache& leader,
                                        const log::Point& end) const;

 private:
  struct Epoch {
    std::uint64_t number = 0;
    log::Point start;
  };

  // A follower takes its leader's, so the last ones may begin past the end of its log.
  std::vector<Epoch> epochs_{Epoch{}};
};

}  // namespace switchyard::cluster
