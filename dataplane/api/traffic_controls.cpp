#include "dataplane/api/traffic_controls.h"

#include <algorithm>

#include "dataplane/api/calls.h"
#include "dataplane/base/hash.h"
#include "dataplane/shard/traffic_errands.h"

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

}  // namespace

Result<std::vector<SampledTopic>> TrafficControls::samples(Bytes prefix) {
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

Result<Listing<std::pair<std::string, Branch>>> TrafficControls::branches(Bytes prefix, Bytes start,
                                                                          const Slice& slice) {
  std::vector<std::map<std::string, Branch>> found(fabric_.shards());
  if (!run_everywhere(fabric_, [&](std::size_t shard) {
        return query::branches(prefix, start, slice.cursor, slice.limit + 1, found[shard]);
      }))
    return stopping();
  std::map<std::string, Branch> merged;
  for (auto& of_shard : found) {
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

TrafficControls::WatchId TrafficControls::first_watch_id() const {
  return hash_of("watches", fabric_.settings.seed) << 32;
}

// Zero, which no watch has, for an id of another run.
Watches::Number TrafficControls::number_of(WatchId id) const {
  return id - first_watch_id() <= UINT32_MAX ? static_cast<Watches::Number>(id) : 0;
}

Result<std::optional<TrafficControls::WatchId>> TrafficControls::open_watch(matcher::Key filter) {
  std::optional<Watches::Number> number;
  if (!run_on(fabric_, 0, command::open_watch(filter, number))) return stopping();
  return number ? std::optional(first_watch_id() + *number) : std::nullopt;
}

Result<std::optional<Watched>> TrafficControls::fetch(WatchId id) {
  bool is_open = false;
  if (!run_on(fabric_, 0, command::renew_watch(number_of(id), is_open))) return stopping();
  if (!is_open) return std::optional<Watched>();
  std::vector<Watched> found(fabric_.shards());
  if (!run_everywhere(
          fabric_, [&](std::size_t shard) { return query::watched(number_of(id), found[shard]); }))
    return stopping();
  Watched all;
  for (Watched& of_shard : found) {
    all.missed += of_shard.missed;
    std::ranges::move(of_shard.messages, std::back_inserter(all.messages));
  }
  std::ranges::stable_sort(all.messages, {},
                           [](const Watched::Copy& copy) { return copy.payload.time; });
  return std::optional(std::move(all));
}

Result<bool> TrafficControls::close_watch(WatchId id) {
  bool was_open = false;
  if (!run_on(fabric_, 0, command::close_watch(number_of(id), was_open))) return stopping();
  return was_open;
}

}  // namespace switchyard
