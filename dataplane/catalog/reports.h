// What the shards say of events and of live traffic. Plain values; any thread.
#pragma once

#include <cstdint>
#include <string>

#include "dataplane/base/time.h"
#include "dataplane/catalog/directory.h"

namespace switchyard::catalog {

// Exact, and only while the event is enforced.
struct Counts {
  Counts& operator+=(const Counts& more) {
    checked += more.checked;
    bad_topics += more.bad_topics;
    bad_payloads += more.bad_payloads;
    rejected += more.rejected;
    return *this;
  }

  std::uint64_t checked = 0;
  std::uint64_t bad_topics = 0;
  std::uint64_t bad_payloads = 0;
  std::uint64_t rejected = 0;  // Of the two before.
};

// Its texts are cut at 256 bytes, and so may not be whole UTF-8.
struct Violation {
  WallTime time;
  EventId event = 0;
  bool is_of_payload = false;
  bool is_rejected = false;
  std::string client_id;  // Empty for the REST API and for a view.
  std::string topic;
  std::string payload;
  std::string detail;
};

// A topic that was published to lately.
struct SampledTopic {
  static constexpr std::size_t kLongestTopic = 256;  // A longer one is counted, and not sampled.
  static constexpr std::size_t kLongestPayload = 192;

  std::string topic;
  // Messages a second, over about the last ten. When there are more topics than places, one stands
  // for those that it displaced, so the sum over any set of topics is still a fair estimate.
  double rate = 0;
  std::uint32_t sightings = 0;  // How often it was sampled since it took its place.
  bool is_reference = false;    // A view published it.
  WallTime last_seen;
  std::string payload;  // The start of the last that was sampled.
  std::size_t payload_bytes = 0;
};

}  // namespace switchyard::catalog
