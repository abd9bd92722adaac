#include "control/catalog/usage.h"

#include <algorithm>

#include "control/common/text.h"
#include "matcher/relations.h"

namespace switchyard {

std::map<catalog::EventId, double> rates_of_events(const EventSnapshot& snapshot,
                                                   std::span<const catalog::SampledTopic> samples) {
  std::map<catalog::EventId, double> rates;
  for (const catalog::SampledTopic& sample : samples) {
    if (const auto* const event = snapshot.owner_of(sample.topic)) rates[event->id] += sample.rate;
  }
  return rates;
}

Audiences::Audiences(std::span<const EventSnapshot::Entry* const> events) {
  for (const EventSnapshot::Entry* const event : events) {
    std::string key;
    for (const Bytes level : split<Bytes>(event->topic().text(), '/')) {
      if (level.starts_with('{')) {
        key += matcher::Key::kAnyText;
      } else {
        key += *words_.insert(level).first;
      }
      key += '/';
    }
    by_root_[event->root()].key = std::move(key);
  }
}

// The text before a filter's first wildcard leaves two kinds of root: those that start with it, and
// those that it lies under.
std::vector<Audiences::Audience*> Audiences::overlapping(Bytes filter) {
  constexpr char kWildcards[] = {matcher::Key::kAnyText, matcher::Key::kAnyLevels, '\0'};
  const Bytes start = filter.substr(0, filter.find_first_of(kWildcards));
  std::vector<Audience*> found;
  const auto consider = [&](Audience& audience) {
    if (matcher::overlaps({filter}, {audience.key})) found.push_back(&audience);
  };
  for (auto at = by_root_.lower_bound(start); at != by_root_.end() && at->first.starts_with(start);
       ++at)
    consider(at->second);
  for (std::size_t end = start.find('/'); end != Bytes::npos; end = start.find('/', end + 1)) {
    if (const auto at = by_root_.find(start.substr(0, end)); at != by_root_.end())
      consider(at->second);
  }
  return found;
}

void Audiences::add_subscriptions(Bytes filter, std::uint64_t count) {
  for (Audience* const audience : overlapping(filter)) audience->count += count;
}

void Audiences::add_reader(std::span<const std::string> filters) {
  std::set<Audience*> reached;
  for (const std::string& filter : filters) {
    for (Audience* const audience : overlapping(filter)) reached.insert(audience);
  }
  for (Audience* const audience : reached) ++audience->count;
}

}  // namespace switchyard
