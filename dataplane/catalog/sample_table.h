// The topics that were sampled lately, with their rates, in fixed memory. One thread.
//
// A topic may have any place in one small set. When the set is full, a newcomer adds its weight to
// the lightest place, and takes that place with a chance equal to its share of the sum. So busy
// topics stay, and the weight of any group of topics is right on average (Ting's unbiased space
// saving).
#pragma once

#include <memory>
#include <random>
#include <vector>

#include "dataplane/catalog/reports.h"

namespace switchyard::catalog {

class SampleTable {
 public:
  static constexpr std::size_t kWays = 16;
  static constexpr Duration kFading = std::chrono::seconds(10);  // Of a weight, to 1/e.
  static constexpr Duration kMemory = std::chrono::minutes(15);

  // `places` is rounded up to whole sets.
  SampleTable(std::size_t places, std::uint64_t seed, Instant now);

  std::size_t places() const { return heads_.size(); }

  // A message that stands for `weight` of them. Its topic is at most `kLongestTopic` long.
  void add(Bytes topic, Bytes payload, bool is_reference, double weight, Instant now);
  // Adds the topics in some of the places that start with `prefix`. `wall` is the same as `now`.
  void report(std::size_t first, std::size_t count, Bytes prefix, Instant now, WallTime wall,
              std::vector<SampledTopic>& found) const;

 private:
  struct Head {
    double weight_at(Instant now) const;

    std::uint64_t hash = 0;
    double weight = 0;  // Zero while the place has never been used.
    Instant weighed;
  };
  // Without initialisers, so that a place takes no memory until it is used.
  struct Body {
    Bytes topic() const { return {topic_text.data(), topic_size}; }

    Duration::rep last_seen;
    std::uint32_t sightings;
    std::uint32_t payload_bytes;
    std::uint16_t topic_size;
    bool is_reference;
    std::array<char, SampledTopic::kLongestTopic> topic_text;
    std::array<char, SampledTopic::kLongestPayload> payload;
  };

  std::vector<Head> heads_;
  std::unique_ptr<Body[]> bodies_;
  const std::uint64_t seed_;
  const Instant began_;
  std::minstd_rand random_;
};

}  // namespace switchyard::catalog
