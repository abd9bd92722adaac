#include "dataplane/stream/topic_set.h"

#include <algorithm>

#include "matcher/scan.h"

namespace switchyard::stream {
namespace {

bool any_matches(const std::vector<std::string>& keys, Bytes topic) {
  return std::any_of(keys.begin(), keys.end(),
                     [&](const std::string& key) { return matcher::matches({key}, topic); });
}

}  // namespace

std::optional<matcher::FilterError> TopicSet::add(Bytes filter) {
  matcher::Filter parsed;
  if (const auto error = parsed.parse(filter, matcher::Dialect::smart)) return error;
  std::vector<std::string>& keys = parsed.is_exception() ? exceptions_ : keys_;
  if (std::find(keys.begin(), keys.end(), parsed.key().bytes) == keys.end())
    keys.emplace_back(parsed.key().bytes);
  return {};
}

bool TopicSet::excepts(Bytes topic) const { return any_matches(exceptions_, topic); }

bool TopicSet::contains(Bytes topic) const {
  return (keys_.empty() || any_matches(keys_, topic)) && !excepts(topic);
}

}  // namespace switchyard::stream
