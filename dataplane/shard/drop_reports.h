// Tells an aggregator that a subscriber will not get its message, although nobody refused it. That
// is how the REST API counts what was dropped. One shard's thread only.
//
// The report is a result of success that has a detail and no weight. It travels ahead of the
// result that the subscriber's shard owes, so the aggregator is still open.
#pragma once

#include <tuple>

#include "dataplane/shard/records.h"

namespace switchyard {

class Shard;

class DropReports {
 public:
  static constexpr const char* kAbsent = "a subscriber is away, and QoS 0 is not queued for it";
  static constexpr const char* kFull = "a subscriber's queue is full";

  explicit DropReports(Shard& shard) : shard_(shard) {}

  // Call before the result. `why` is static text.
  void report(const AckToken& token, const char* why) {
    if (token.is_aggregated() && !token.is_derived()) send(token, why);
  }

 private:
  void send(AckToken token, const char* why);

  Shard& shard_;
  // The turn, tallier and aggregator of the last report, so that many subscribers share one.
  std::tuple<std::uint64_t, ShardIndex, std::uint32_t> last_;
};

}  // namespace switchyard
