// Subscribes a fleet's subscribers to their filters. The requests are encoded beforehand, so that
// timing them times the broker. One thread.
#pragma once

#include <string>
#include <vector>

#include "bench/load/fleet.h"

namespace switchyard::bench {

class Subscriptions {
 public:
  explicit Subscriptions(Fleet& fleet);

  // Goes on until this share of all the requests, rounded down, has been acknowledged.
  Result<> subscribe(double share = 1);
  std::size_t filters_sent() const { return filters_sent_; }

 private:
  struct Request {
    std::size_t client = 0;
    std::size_t number = 0;  // Among its client's.
    std::size_t filters = 0;
    std::string bytes;
  };

  Fleet& fleet_;
  std::vector<Request> requests_;  // Each client's first, then each one's second, and so on.
  std::size_t sent_ = 0;
  std::size_t answered_ = 0;
  std::size_t filters_sent_ = 0;
};

}  // namespace switchyard::bench
