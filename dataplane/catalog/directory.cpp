#include "dataplane/catalog/directory.h"

#include <algorithm>
#include <vector>

#include "matcher/scan.h"

namespace switchyard::catalog {

std::set<EventId> governing(const Directory& directory) {
  std::vector<const Directory::value_type*> sorted;
  for (const auto& entry : directory) sorted.push_back(&entry);
  std::ranges::sort(sorted, matcher::LevelOrder(),
                    [](const auto* entry) { return entry->second->topic.root(); });
  std::set<EventId> ids;
  const Template* outermost = nullptr;  // In this order, all that lies under a root follows it.
  for (const auto* const entry : sorted) {
    const Event& event = *entry->second;
    if (outermost == nullptr || !outermost->is_under_root(event.topic.root()))
      outermost = event.enforce != Enforce::off ? &event.topic : nullptr;
    if (outermost != nullptr) ids.insert(entry->first);
  }
  return ids;
}

}  // namespace switchyard::catalog
