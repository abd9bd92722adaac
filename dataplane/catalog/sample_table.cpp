#include "dataplane/catalog/sample_table.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "dataplane/base/hash.h"

namespace switchyard::catalog {
namespace {

using Seconds = std::chrono::duration<double>;

double left_after(Duration time) { return std::exp(-(Seconds(time) / SampleTable::kFading)); }

}  // namespace

double SampleTable::Head::weight_at(Instant now) const {
  return weight * left_after(now - weighed);
}

SampleTable::SampleTable(std::size_t places, std::uint64_t seed, Instant now)
    : heads_((places + kWays - 1) / kWays * kWays),
      bodies_(std::make_unique_for_overwrite<Body[]>(heads_.size())), seed_(seed), began_(now),
      random_(seed) {}

void SampleTable::add(Bytes topic, Bytes payload, bool is_reference, double weight, Instant now) {
  SWITCHYARD_ASSERT(topic.size() <= SampledTopic::kLongestTopic && !heads_.empty());
  const std::uint64_t hash = hash_of(topic, seed_);
  const std::span<Head> set(&heads_[hash % (heads_.size() / kWays) * kWays], kWays);
  // The hash has a secret seed and 64 bits, so it stands for the topic.
  auto head = std::ranges::find(set, hash, &Head::hash);
  const bool is_known = head != set.end();
  if (!is_known) head = std::ranges::find(set, 0.0, &Head::weight);
  if (head == set.end()) {
    for (Head& each : set) each = {each.hash, std::max(each.weight_at(now), 1e-9), now};
    head = std::ranges::min_element(set, {}, &Head::weight);
  }
  head->weight = weight + (head->weight != 0 ? head->weight_at(now) : 0);
  head->weighed = now;

  Body& body = bodies_[&*head - heads_.data()];
  if (!is_known) {
    if (std::uniform_real_distribution<double>(0, head->weight)(random_) > weight) return;
    head->hash = hash;
    body.sightings = 0;
    body.topic_size = static_cast<std::uint16_t>(topic.size());
    put(body.topic_text.data(), topic);
  }
  if (body.sightings != UINT32_MAX) ++body.sightings;
  body.last_seen = now.time_since_epoch().count();
  body.is_reference = is_reference;
  body.payload_bytes = static_cast<std::uint32_t>(payload.size());
  put(body.payload.data(), payload.substr(0, body.payload.size()));
}

void SampleTable::report(std::size_t first, std::size_t count, Bytes prefix, Instant now,
                         WallTime wall, std::vector<SampledTopic>& found) const {
  // The seconds that a weight covers, which are fewer at the start.
  const double seconds = std::max(1.0, Seconds(kFading).count() * (1 - left_after(now - began_)));
  for (std::size_t place = first; place < std::min(first + count, places()); ++place) {
    const Head& head = heads_[place];
    if (head.weight == 0 || now - head.weighed > kMemory) continue;
    const Body& body = bodies_[place];
    if (!body.topic().starts_with(prefix)) continue;
    const Duration age = now.time_since_epoch() - Duration(body.last_seen);
    found.push_back({.topic = std::string(body.topic()),
                     .rate = head.weight_at(now) / seconds,
                     .sightings = body.sightings,
                     .is_reference = body.is_reference,
                     .last_seen = wall - std::chrono::floor<WallTime::duration>(age),
                     .payload = {body.payload.data(),
                                 std::min<std::size_t>(body.payload_bytes, body.payload.size())},
                     .payload_bytes = body.payload_bytes});
  }
}

}  // namespace switchyard::catalog
