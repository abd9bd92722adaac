// The trie's one writer: it applies the shards' route changes in batches, and frees what they
// replace. It has a thread to itself, so that no SUBACK waits behind other control work.
#pragma once

#include "dataplane/api/feeds.h"

namespace switchyard {

class RouteWriter {
 public:
  explicit RouteWriter(RouteFeed& feed) : feed_(feed) {}

  // Returns how many changes it applied.
  std::size_t run_once();
  // Until the feed is interrupted.
  void run();

 private:
  RouteFeed& feed_;
  std::size_t unreclaimed_ = 0;
};

}  // namespace switchyard
