#include "dataplane/api/traffic_admin.h"

#include <algorithm>

#include "dataplane/admin/traffic_tasks.h"
#include "dataplane/base/hash.h"
#include "dataplane/broker/shard_calls.h"
#include "dataplane/retained/retained.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {
namespace {

using catalog::SampledTopic;

// `rest` is what follows the branch's level in the sampled topic.
void add_sample(Branch& branch, SampledTopic& sample, Bytes rest) {
  branch.rate += sample.rate;
  if (!rest.empty()) {
    branch.has_children = true;
    return;
  }
  // A view's retained value has no time, and is never older than its sample.
  const bool is_newer = !branch.last || (branch.last->time ? sample.last_seen > *branch.last->time
                                                           : !sample.is_reference);
  if (is_newer) branch.last = {std::move(sample.payload), sample.payload_bytes, sample.last_seen};
}

// The first `most` levels, from `from` on, that follow `prefix` in retained topics and begin with
// `start`.
Task retained_branches(Bytes prefix, Bytes start, Bytes from, std::size_t most,
                       std::map<std::string, Branch>& found) {
  return [=, &found, next = std::string(prefix).append(std::max(start, from))](
             Runtime& runtime, Retained& retained) mutable {
    const auto visit = [&](Bytes level, const Message& own, std::optional<Instant> since) {
      if (!level.starts_with(start) || (found.size() == most && level != found.rbegin()->first))
        return false;
      Branch& branch = found[std::string(level)];
      if (!own) return branch.has_children = true;
      const Bytes payload = fields_of(own.packet_at(runtime.now), own.version()).payload;
      branch.is_retained = true;
      branch.last = {std::string(payload.substr(0, catalog::SampledTopic::kLongestPayload)),
                     payload.size(), since ? std::optional(runtime.wall_of(*since)) : std::nullopt};
      return true;
    };
    return retained.store().visit_branches(prefix, next, runtime.now, visit) ? Progress::done
                                                                             : Progress::working;
  };
}

}  // namespace

Result<std::vector<SampledTopic>> TrafficAdmin::samples(Bytes prefix) {
  Result<std::vector<SampledTopic>> all = gather_everywhere<SampledTopic>(
      fabric_, [&](std::vector<SampledTopic>& found) { return query::samples(prefix, found); });
  if (!all) return all;
  std::ranges::sort(*all, [](const SampledTopic& one, const SampledTopic& other) {
    return std::tie(one.topic, other.last_seen) < std::tie(other.topic, one.last_seen);
  });
  std::vector<SampledTopic> merged;
  for (SampledTopic& sample : *all) {
    if (merged.empty() || merged.back().topic != sample.topic) {
      merged.push_back(std::move(sample));
    } else {
      merged.back().rate += sample.rate;
      merged.back().sightings += std::min(sample.sightings, UINT32_MAX - merged.back().sightings);
    }
  }
  return merged;
}

Result<Listing<std::pair<std::string, Branch>>> TrafficAdmin::branches(Bytes prefix, Bytes start,
                                                                       const Slice& slice) {
  auto found = ask_everywhere<std::map<std::string, Branch>>(fabric_, [&](auto& of_shard) {
    return retained_branches(prefix, start, slice.cursor, slice.limit + 1, of_shard);
  });
  if (!found) return found.error();
  std::map<std::string, Branch> merged;
  for (auto& of_shard : *found) {
    for (auto& [level, branch] : of_shard) {
      Branch& sum = merged[level];
      sum.has_children |= branch.has_children;
      sum.is_retained |= branch.is_retained;
      if (branch.last) sum.last = std::move(branch.last);
    }
  }
  Result<std::vector<SampledTopic>> sampled = samples(std::string(prefix).append(start));
  if (!sampled) return sampled.error();
  for (SampledTopic& sample : *sampled) {
    const Bytes rest = Bytes(sample.topic).substr(prefix.size());
    const Bytes level = rest.substr(0, rest.find('/'));
    if (level >= slice.cursor)
      add_sample(merged[std::string(level)], sample, rest.substr(level.size()));
  }
  Listing<std::pair<std::string, Branch>> listing;
  for (auto& [level, branch] : merged) {
    if (listing.items.size() == slice.limit) {
      listing.next = level;
      break;
    }
    listing.items.emplace_back(level, std::move(branch));
  }
  return listing;
}

TrafficAdmin::WatchId TrafficAdmin::first_watch_id() const {
  return hash_of("watches", fabric_.settings.seed) << 32;
}

// Zero, which no watch has, for an id of another run.
Watches::Number TrafficAdmin::number_of(WatchId id) const {
  return id - first_watch_id() <= UINT32_MAX ? static_cast<Watches::Number>(id) : 0;
}

Result<std::optional<TrafficAdmin::WatchId>> TrafficAdmin::open_watch(matcher::Key filter) {
  std::optional<Watches::Number> number;
  if (!run_on(fabric_, 0, command::open_watch(filter, number))) return stopping();
  return number ? std::optional(first_watch_id() + *number) : std::nullopt;
}

Result<std::optional<Watched>> TrafficAdmin::fetch(WatchId id) {
  bool is_open = false;
  if (!run_on(fabric_, 0, command::renew_watch(number_of(id), is_open))) return stopping();
  if (!is_open) return std::optional<Watched>();
  auto found = ask_everywhere<Watched>(
      fabric_, [&](Watched& of_shard) { return query::watched(number_of(id), of_shard); });
  if (!found) return found.error();
  Watched all;
  for (Watched& of_shard : *found) {
    all.missed += of_shard.missed;
    std::ranges::move(of_shard.messages, std::back_inserter(all.messages));
  }
  std::ranges::stable_sort(all.messages, {},
                           [](const Watched::Copy& copy) { return copy.payload.time; });
  return std::optional(std::move(all));
}

Result<bool> TrafficAdmin::close_watch(WatchId id) {
  bool was_open = false;
  const Task close = [&](Watches& watches) { was_open = watches.close(number_of(id)); };
  if (!run_on(fabric_, 0, until_routed(close))) return stopping();
  return was_open;
}

}  // namespace switchyard
