#include "control/cluster/stream_rpc.h"

#include <fmt/core.h>
#include <algorithm>

namespace switchyard::cluster {

namespace {

using namespace std::chrono_literals;

// A new stream's leaders take a moment to begin.
constexpr Duration kWaitForLeaders = 3s;

}  // namespace

Result<> StreamRpc::fence_here(stream::StreamId id, std::uint64_t change, Duration patience) {
  Result<> fenced = admin_.fence(id);
  const std::lock_guard lock(mutex_);
  fence_ = {change, SteadyClock().now() + patience};
  return fenced;
}

// If this node's own change fails, its deadline has passed, so the others are soon let go.
Result<stream::Offsets> StreamRpc::fence(const stream::Stream& stream) {
  const std::uint64_t change = store_.applied();
  if (Result<> fenced = fence_here(stream.id, change, {}); !fenced) return fenced.error();
  for (const auto& [node, answer] : connector_.call_each(
           others(), Json::Object{{"do", "fence"}, {"stream", stream.id}, {"change", change}},
           8s)) {
    if (const Refusal* const refusal = std::get_if<Refusal>(&answer)) return Error{refusal->what()};
  }
  return offsets_at(stream, WallTime::max());
}

// A change that it has yet to follow would end the fence.
Json StreamRpc::answer_fence(const Field& request) {
  const std::uint64_t change = request.at("change").number(0, INT64_MAX);
  for (const Instant end = SteadyClock().now() + 2s; store_.applied() < change;
       std::this_thread::sleep_for(2ms)) {
    if (SteadyClock().now() > end)
      throw Refusal(Status::unavailable, "a node is behind with the rules; try again");
  }
  or_refuse(fence_here(request.at("stream").whole_number(stream::kLastId), change, 15s),
            Status::unavailable);
  return Json::Object{};
}

// Without etcd it ends all the same, since the stream would otherwise take nothing.
void StreamRpc::end_overdue_fence() {
  std::unique_lock lock(mutex_);
  if (!fence_ || (store_.applied() == fence_->first && SteadyClock().now() < fence_->second))
    return;
  const std::uint64_t change = std::exchange(fence_, std::nullopt)->first;
  lock.unlock();
  try {
    store_.change([&] {
      if (store_.applied() == change) store_.commit_nothing();
    });
  } catch (const Refusal&) {
    // As above.
  }
  // A change takes the registry's lock first, and then this one.
  const auto has_no_new_fence = [this] {
    const std::lock_guard again(mutex_);
    return !fence_;
  };
  or_refuse(streams_.install_again(has_no_new_fence), Status::unavailable);
}

Result<stream::Offsets> StreamRpc::offsets_at(const stream::Stream& stream, WallTime time) {
  const Json request = Json::Object{
      {"do", "offsets"}, {"stream", stream.id}, {"time", time.time_since_epoch().count()}};
  for (const Instant end = SteadyClock().now() + kWaitForLeaders;;
       std::this_thread::sleep_for(20ms)) {
    const std::shared_ptr<const EtcdSnapshot> snapshot = watcher_.snapshot();
    NodeSet leaders;
    for (std::uint32_t partition = 0; partition < stream.partitions(); ++partition)
      leaders.add(snapshot->metadata.leader_of(ReplicaGroup{stream.id, partition}));
    Result<stream::Offsets> offsets = admin_.offsets_at(stream, time);
    if (!offsets) return offsets;
    for (const auto& [node, answer] : connector_.call_each(leaders & others(), request, 10s)) {
      const Json* const theirs = std::get_if<Json>(&answer);
      const std::vector<Field> items =
          theirs != nullptr ? Field(*theirs).at("offsets").items(stream::kMostPartitions)
                            : std::vector<Field>();
      for (std::uint32_t partition = 0; partition < std::min(items.size(), offsets->size());
           ++partition) {
        if (!items[partition].value().is_null() &&
            snapshot->metadata.leader_of(ReplicaGroup{stream.id, partition}) == node)
          (*offsets)[partition] = items[partition].number(0, INT64_MAX);
      }
    }
    const auto missing = std::ranges::find(*offsets, NodeAdmin::kElsewhere);
    if (missing == offsets->end()) return offsets;
    if (SteadyClock().now() > end)
      return Error{fmt::format("partition {} of the stream has no leader at present",
                               missing - offsets->begin())};
  }
}

Json StreamRpc::answer_offsets(const Field& request) {
  const std::shared_ptr<const stream::Directory> directory = streams_.directory();
  const stream::Stream* const stream =
      directory->find(request.at("stream").whole_number(stream::kLastId));
  const auto* const time = request.at("time").value().as<std::int64_t>();
  Json::Array items;
  if (stream != nullptr && time != nullptr) {
    for (const std::uint64_t offset :
         or_refuse(admin_.offsets_at(*stream, WallTime(std::chrono::milliseconds(*time))),
                   Status::unavailable))
      items.push_back(offset != NodeAdmin::kElsewhere ? Json(offset) : Json());
  }
  return Json::Object{{"offsets", std::move(items)}};
}

}  // namespace switchyard::cluster
