// Who publishes events and who hears them, worked out from what the shards say. Any thread but a
// shard's.
#pragma once

#include <set>
#include <span>

#include "control/catalog/snapshot.h"
#include "dataplane/catalog/reports.h"

namespace switchyard {

// Messages a second. A topic counts for the longest root that it is under.
std::map<catalog::EventId, double> rates_of_events(const EventSnapshot& snapshot,
                                                   std::span<const catalog::SampledTopic> samples);

// Counts the subscribers whose filters overlap the templates of some events. A filter is given as
// the bytes of a matcher::Key.
class Audiences {
 public:
  // They must outlive this.
  explicit Audiences(std::span<const EventSnapshot::Entry* const> events);

  // The levels of their templates that are not variables. No other text can tell two apart.
  const std::set<Bytes>& words() const { return words_; }
  void add_subscriptions(Bytes filter, std::uint64_t count);
  // One subscriber with several filters, such as a stream.
  void add_reader(std::span<const std::string> filters);
  std::uint64_t of(const EventDefinition& event) const { return by_root_.at(event.root()).count; }

 private:
  struct Audience {
    std::string key;
    std::uint64_t count = 0;
  };

  std::vector<Audience*> overlapping(Bytes filter);

  std::map<Bytes, Audience> by_root_;
  std::set<Bytes> words_;
};

}  // namespace switchyard
