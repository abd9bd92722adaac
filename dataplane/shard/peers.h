// A shard's part in a cluster, as the order of a turn sees it. One shard's thread only.
#pragma once

#include <cstddef>

namespace switchyard {

class Peers {
 public:
  virtual ~Peers() = default;

  // `advance` comes before the commit, and `flush` after it.
  virtual std::size_t advance() = 0;
  virtual std::size_t flush() = 0;
};

}  // namespace switchyard
