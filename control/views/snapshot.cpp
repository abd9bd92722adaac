#include "control/views/snapshot.h"

#include <algorithm>

namespace switchyard {

std::vector<const ViewSnapshot::Entry*> ViewSnapshot::ranked() const {
  std::vector<const Entry*> all;
  all.reserve(entries.size());
  for (const auto& named : entries) all.push_back(named.second.get());
  std::sort(all.begin(), all.end(),
            [](const Entry* left, const Entry* right) { return left->id < right->id; });
  return all;
}

void ViewSnapshot::put(ViewDefinition definition, views::ViewId id) {
  erase(definition.name);
  const auto entry = std::make_shared<const Entry>(Entry{std::move(definition), id});
  entries.set(entry->name, entry);
  directory.set(id, entry->compiled);
}

void ViewSnapshot::erase(std::string_view name) {
  const auto found = entries.find(name);
  if (found == entries.end()) return;
  directory.erase(found->second->id);
  entries.erase(name);
}

Json::Array describe_views(const ViewSnapshot& snapshot) {
  Json::Array items;
  for (const ViewSnapshot::Entry* const view : snapshot.ranked()) {
    Json::Object item = view->fields();
    item.insert(item.begin(), {"name", view->name});
    items.emplace_back(std::move(item));
  }
  return items;
}

}  // namespace switchyard
