#include "dataplane/api/calls.h"

#include <deque>
#include <future>

#include "dataplane/shard/commits.h"
#include "dataplane/shard/orders.h"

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
  fabric.post(shard, [receipt = std::move(receipt), task = std::move(task)](Shard& there) {
    const Progress progress = task(there);
    receipt->is_done = progress == Progress::done;
    return progress;
  });
  return finished;
}

Error unstored() { return {std::string(kDiskFault.detail) + ", so a restart may undo the change"}; }

}  // namespace

bool run_on(Fabric& fabric, std::size_t shard, Task task) {
  return send(fabric, shard, std::move(task)).get();
}

bool run_everywhere(Fabric& fabric, const std::function<Task(std::size_t)>& make) {
  std::vector<std::future<bool>> receipts;
  for (std::size_t shard = 0; shard < fabric.shards(); ++shard)
    receipts.push_back(send(fabric, shard, make(shard)));
  bool all_done = true;
  for (std::future<bool>& receipt : receipts) all_done &= receipt.get();
  return all_done;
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
