// Sends tasks to the shards, and waits for them. Any thread but a shard's. Each call fails with
// `stopping()` when the broker stopped first.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

#include "dataplane/base/result.h"
#include "dataplane/runtime/fabric.h"

namespace switchyard {

inline Error stopping() { return {"the broker is stopping"}; }

// This one does not wait. `done` is called on any thread once the shard has let go of the task,
// with whether the task finished before the broker stopped.
void post_then(Fabric& fabric, std::size_t shard, Task task, std::function<void(bool)> done);
Result<> run_on(Fabric& fabric, std::size_t shard, Task task);
// `make` gives each shard's task.
using MakeTask = std::function<Task(std::size_t shard)>;
Result<> run_everywhere(Fabric& fabric, const MakeTask& make);
// Every shard finishes each step before any starts the next.
Result<> run_steps(Fabric& fabric, std::initializer_list<Task> steps);
Result<> run_steps(Fabric& fabric, const std::vector<MakeTask>& steps);

// `make` gives a task that may write an error. The first shard's error is the result.
Result<> try_everywhere(Fabric& fabric, const std::function<Task(std::string& error)>& make);

// Each shard's answer. `make` gives a task that fills in one, which starts as `blank`.
template <typename Answer, typename Make>
Result<std::vector<Answer>> ask_everywhere(Fabric& fabric, Make make, const Answer& blank = {}) {
  std::vector<Answer> answers(fabric.shards(), blank);
  if (!run_everywhere(fabric, [&](std::size_t shard) { return make(answers[shard]); }))
    return stopping();
  return answers;
}

// The same for lists, which are joined.
template <typename Item, typename Make>
Result<std::vector<Item>> gather_everywhere(Fabric& fabric, Make make) {
  auto parts = ask_everywhere<std::vector<Item>>(fabric, make);
  if (!parts) return parts.error();
  std::vector<Item> all;
  for (std::vector<Item>& part : *parts) std::ranges::move(part, std::back_inserter(all));
  return all;
}

// The same for maps of counts, which are summed by their keys.
template <typename Key, typename Counts, typename Make>
Result<std::map<Key, Counts>> sum_everywhere(Fabric& fabric, Make make) {
  auto parts = ask_everywhere<std::map<Key, Counts>>(fabric, make);
  if (!parts) return parts.error();
  std::map<Key, Counts> sum;
  for (const auto& part : *parts) {
    for (const auto& [key, counts] : part) sum[key] += counts;
  }
  return sum;
}

// Waits until all that the shards have appended is on disk.
Result<> commit_on(Fabric& fabric, std::size_t shard);
Result<> commit_everywhere(Fabric& fabric);

}  // namespace switchyard
