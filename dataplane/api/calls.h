// Sends tasks to the shards, and waits for them. Any thread but a shard's. Each gives false when
// the broker stopped first.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

#include "dataplane/base/result.h"
#include "dataplane/shard/fabric.h"

namespace switchyard {

bool run_on(Fabric& fabric, std::size_t shard, Task task);
// `make` gives each shard's task.
bool run_everywhere(Fabric& fabric, const std::function<Task(std::size_t)>& make);

inline Error stopping() { return {"the broker is stopping"}; }

// What every shard finds, in one list. `run_query` makes a task that fills a shard's part.
template <typename Item, typename Query>
Result<std::vector<Item>> gather_everywhere(Fabric& fabric, Query run_query) {
  std::vector<std::vector<Item>> found(fabric.shards());
  if (!run_everywhere(fabric, [&](std::size_t shard) { return run_query(found[shard]); }))
    return stopping();
  std::vector<Item> all;
  for (std::vector<Item>& part : found) std::ranges::move(part, std::back_inserter(all));
  return all;
}

// The same for counts, which are summed by their keys.
template <typename Key, typename Counts, typename... Details>
Result<std::map<Key, Counts>> sum_everywhere(Fabric& fabric,
                                             Task (*run_query)(std::map<Key, Counts>&, Details...),
                                             Details... details) {
  std::vector<std::map<Key, Counts>> found(fabric.shards());
  if (!run_everywhere(fabric,
                      [&](std::size_t shard) { return run_query(found[shard], details...); }))
    return stopping();
  std::map<Key, Counts> sum;
  for (const auto& part : found) {
    for (const auto& [key, counts] : part) sum[key] += counts;
  }
  return sum;
}

// Waits until all that the shards have appended is on disk.
Result<> commit_on(Fabric& fabric, std::size_t shard);
Result<> commit_everywhere(Fabric& fabric);

}  // namespace switchyard
