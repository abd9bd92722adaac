#include "dataplane/broker/shard_calls.h"

#include <deque>
#include <future>

#include "dataplane/admin/commands.h"
#include "dataplane/persistence/commits.h"

namespace switchyard {
namespace {

// The future is ready once the shard has let go of the task, and says whether it finished.
std::future<bool> send(Fabric& fabric, std::size_t shard, Task task) {
  struct Receipt {
    ~Receipt() { promise.set_value(is_done); }
    std::promise<bool> promise;
    bool is_done = false;
  };
  auto receipt = std::make_shared<Receipt>();
  std::future<bool> finished = receipt->promise.get_future();
  fabric.post(shard, [receipt = std::move(receipt), task = std::move(task)](TaskContext& there) {
    const Progress progress = task(there);
    receipt->is_done = progress == Progress::done;
    return progress;
  });
  return finished;
}

Error unstored() { return {std::string(kDiskFault.detail) + ", so a restart may undo the change"}; }

}  // namespace

Result<> run_on(Fabric& fabric, std::size_t shard, Task task) {
  return send(fabric, shard, std::move(task)).get() ? Result<>() : stopping();
}

Result<> run_everywhere(Fabric& fabric, const MakeTask& make) {
  std::vector<std::future<bool>> receipts;
  for (std::size_t shard = 0; shard < fabric.shards(); ++shard)
    receipts.push_back(send(fabric, shard, make(shard)));
  bool all_done = true;
  for (std::future<bool>& receipt : receipts) all_done &= receipt.get();
  return all_done ? Result<>() : stopping();
}

Result<> run_steps(Fabric& fabric, std::initializer_list<Task> steps) {
  for (const Task& step : steps) {
    if (!run_everywhere(fabric, [&](std::size_t) { return step; })) return stopping();
  }
  return {};
}

Result<> run_steps(Fabric& fabric, const std::vector<MakeTask>& steps) {
  for (const MakeTask& step : steps) {
    if (!run_everywhere(fabric, step)) return stopping();
  }
  return {};
}

Result<> commit_on(Fabric& fabric, std::size_t shard) {
  bool is_stored = false;
  if (!run_on(fabric, shard, command::commit(is_stored))) return stopping();
  if (!is_stored) return unstored();
  return {};
}

Result<> commit_everywhere(Fabric& fabric) {
  std::deque<bool> stored(fabric.shards());
  if (!run_everywhere(fabric, [&](std::size_t shard) { return command::commit(stored[shard]); }))
    return stopping();
  if (std::count(stored.begin(), stored.end(), false) != 0) return unstored();
  return {};
}

}  // namespace switchyard
