#include "dataplane/values/filter_summary.h"

#include <algorithm>
#include <utility>

#include "matcher/filter.h"

namespace switchyard {

void FilterSummary::add(Bytes key) {
  if (key.starts_with('$') || key.find(matcher::Key::kEscapedSlash) != Bytes::npos) return;
  insert(key);
  while (keys_.size() > kMostKeys) {
    depth_ = std::exchange(deepest_, 0) - 1;
    for (const std::string& each : std::exchange(keys_, {})) insert(each);
  }
}

void FilterSummary::insert(Bytes key) {
  std::size_t size = 0;
  std::size_t levels = 0;
  for (; levels < depth_ && key.find('/', size) < kLongestKey - 1; ++levels)
    size = key.find('/', size) + 1;
  deepest_ = std::max(deepest_, levels);
  std::string kept(key.substr(0, size));
  if (size != key.size()) kept += matcher::Key::kAnyLevels;
  keys_.insert(std::move(kept));
}

}  // namespace switchyard
