#include "control/streams/snapshot.h"

#include <algorithm>
#include <numeric>

namespace switchyard {

const stream::Space& StreamSnapshot::space_at(std::string_view path) const {
  return entry_at(directory.spaces, path, "namespace");
}

const stream::Stream& StreamSnapshot::stream_at(std::string_view path) const {
  return *directory.streams.at(entry_at(directory.ids, path, "stream"));
}

const stream::Subscription& StreamSnapshot::subscription_at(std::string_view path) const {
  const auto& of_stream = stream_at(parent_of(path)).subscriptions;
  const auto found = of_stream.find(last_name_of(path));
  if (found == of_stream.end()) throw no_such("subscription", path);
  return *found->second;
}

std::vector<const stream::Stream*> StreamSnapshot::streams_in(std::string_view space) const {
  const std::string prefix = std::string(space) + '/';
  std::vector<const stream::Stream*> streams;
  for (auto at = directory.ids.lower_bound(prefix);
       at != directory.ids.end() && at->first.starts_with(prefix); ++at) {
    streams.push_back(directory.find(at->second));
  }
  return streams;
}

bool StreamSnapshot::has_streams_in(std::string_view space) const {
  const std::string prefix = std::string(space) + '/';
  const auto first = directory.ids.lower_bound(prefix);
  return first != directory.ids.end() && first->first.starts_with(prefix);
}

const Json& StreamSnapshot::field_of(std::string_view path, std::string_view name) const {
  static const Json null;
  if (const auto& definition = definitions.find(path)) {
    for (const Json::Member& field : definition->fields) {
      if (field.name == name) return field.value;
    }
  }
  return null;
}

Json::Object describe_streams(const StreamSnapshot& snapshot) {
  Json::Object sections = {{"namespaces"}, {"streams"}, {"subscriptions"}};
  snapshot.definitions.for_each([&](const auto& definition) {
    Json& section = sections[std::ranges::count(definition->name, '/')].value;
    if (section.is_null()) section = Json::Object();
    section.as<Json::Object>()->push_back({definition->name, definition->fields});
  });
  std::erase_if(sections, [](const Json::Member& section) { return section.value.is_null(); });
  return sections;
}

stream::Offsets read_gauges(const stream::Stream& stream, Counter stream::PartitionGauge::*which) {
  stream::Offsets figures;
  figures.reserve(stream.gauges.size());
  for (const auto& gauge : stream.gauges) figures.push_back(((*gauge).*which).get());
  return figures;
}

std::uint64_t stored_bytes(const stream::Stream& stream) {
  const stream::Offsets sizes = read_gauges(stream, &stream::PartitionGauge::bytes);
  return std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0});
}

std::chrono::milliseconds oldest_unacknowledged_age(const stream::Subscription& subscription) {
  const WallTime stored(
      std::chrono::milliseconds(subscription.gauge->oldest_unacknowledged_ms.get()));
  if (stored == WallTime()) return {};
  return std::max(wall_time_now() - stored, std::chrono::milliseconds(1));
}

}  // namespace switchyard
