#include "dataplane/broker/shard_calls.h"

#include <fmt/core.h>

#include <deque>
#include <future>

#include "dataplane/admin/commands.h"
#include "dataplane/persistence/commits.h"

namespace switchyard {
namespace {

std::future<bool> send(Fabric& fabric, std::size_t shard, Task task) {
  const auto finished = std::make_shared<std::promise<bool>>();
  std::future<bool> receipt = finished->get_future();
  post_then(fabric, shard, std::move(task),
            [finished](bool is_done) { finished->set_value(is_done); });
  return receipt;
}

Error unstored() {
  return {fmt::format("{}, so a restart may undo the change", kDiskFault.detail)};
}

}  // namespace

void post_then(Fabric& fabric, std::size_t shard, Task task, std::function<void(bool)> done) {
  struct Receipt {
    ~Receipt() { done(is_done); }
    std::function<void(bool)> done;
    bool is_done = false;
  };
  auto receipt = std::make_shared<Receipt>();
  receipt->done = std::move(done);
  fabric.post(shard, [receipt = std::move(receipt), task = std::move(task)](TaskContext& there) {
    const Progress progress = task(there);
    receipt->is_done = progress == Progress::done;
    return progress;
  });
}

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

Result<> try_everywhere(Fabric& fabric, const std::function<Task(std::string& error)>& make) {
  auto errors = ask_everywhere<std::string>(fabric, make);
  if (!errors) return errors.error();
  const auto error = std::ranges::find_if(*errors, [](const auto& each) { return !each.empty(); });
  return error != errors->end() ? Result<>(Error{*error}) : Result<>();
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
