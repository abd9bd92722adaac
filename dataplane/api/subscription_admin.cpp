#include "dataplane/api/subscription_admin.h"

#include "dataplane/broker/shard_calls.h"
#include "dataplane/streaming/named_tasks.h"

namespace switchyard {
namespace {

// `make` gives the task that fills in the result.
template <typename T, typename Make>
Result<T> ask_owner(Fabric& fabric, stream::SubscriptionId id, Make make) {
  Result<T> result;
  if (!run_on(fabric, stream::owner_of(id, fabric.shards()), make(result))) return stopping();
  return result;
}

}  // namespace

Result<> SubscriptionAdmin::seek(stream::SubscriptionId id,
                                 std::span<const std::optional<std::uint64_t>> offsets) {
  return ask_owner<std::monostate>(
      fabric_, id, [&](auto& result) { return command::seek(id, offsets, result); });
}

void SubscriptionAdmin::pull(stream::SubscriptionId id, std::size_t most, Duration wait,
                             std::function<void(PullResult)> done) {
  const auto result = std::make_shared<PullResult>(stopping());
  post_then(fabric_, stream::owner_of(id, fabric_.shards()), command::pull(id, most, wait, *result),
            [result, done = std::move(done)](bool) { done(std::move(*result)); });
}

Result<std::size_t> SubscriptionAdmin::acknowledge(stream::SubscriptionId id,
                                                   std::span<const std::uint64_t> ack_ids) {
  return ask_owner<std::size_t>(
      fabric_, id, [&](auto& result) { return command::acknowledge(id, ack_ids, result); });
}

Result<std::vector<stream::DeadLetter>> SubscriptionAdmin::dead(stream::SubscriptionId id,
                                                                std::uint64_t from,
                                                                std::size_t limit) {
  return ask_owner<std::vector<stream::DeadLetter>>(
      fabric_, id, [&](auto& result) { return command::list_dead(id, from, limit, result); });
}

Result<std::uint64_t> SubscriptionAdmin::redrive(stream::SubscriptionId id) {
  return ask_owner<std::uint64_t>(fabric_, id,
                                  [&](auto& result) { return command::redrive(id, result); });
}

Result<std::uint64_t> SubscriptionAdmin::purge(stream::SubscriptionId id) {
  return ask_owner<std::uint64_t>(fabric_, id,
                                  [&](auto& result) { return command::purge(id, result); });
}

}  // namespace switchyard
