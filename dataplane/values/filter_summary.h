// A bounded set of filters that matches at least what all those added to it do. One thread.
#pragma once

#include <set>
#include <string>

#include "dataplane/base/bytes.h"

namespace switchyard {

// Past its limit, the deepest filters lose levels and end in `#`. Those under `$` are left out.
class FilterSummary {
 public:
  static constexpr std::size_t kMostKeys = 4096;
  static constexpr std::size_t kLongestKey = 512;

  void add(Bytes key);
  const std::set<std::string>& keys() const { return keys_; }

 private:
  void insert(Bytes key);

  std::set<std::string> keys_;
  std::size_t depth_ = kLongestKey;  // In levels.
  std::size_t deepest_ = 0;
};

}  // namespace switchyard
