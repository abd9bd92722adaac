// Carries each recipient's result for a message back to whoever waits for it: a publisher's
// acknowledgement, a transaction or an aggregator. One shard's thread only.
#pragma once

#include <array>
#include <tuple>

#include "dataplane/runtime/records.h"

namespace switchyard {

class Outbox;

// Counts the results that some tokens of this shard wait for.
class AckCollector {
 public:
  virtual void expect(const AckToken& token) = 0;
  virtual void receive(const record::AckResult& result) = 0;

 protected:
  ~AckCollector() = default;
};

class Acks {
 public:
  Acks(ShardIndex index, const std::uint64_t& turn, Outbox& outbox, AckCollector& aggregators)
      : index_(index), turn_(turn), outbox_(outbox), aggregators_(aggregators) {}

  void set_collector(PublisherKind kind, AckCollector& collector) {
    publishers_[static_cast<std::size_t>(kind)] = &collector;
  }
  void set_transactions(AckCollector& collector) { transactions_ = &collector; }

  // On the token's home shard: one more recipient will report.
  void expect(const AckToken& token) {
    if (token.awaits_results()) collector_of(token).expect(token);
  }
  // On any shard: a recipient has taken the message or refused it, or says `kNoRecipient`.
  void report(const AckToken& token, mqtt::Fault fault) {
    if (token.awaits_results() ||
        (mqtt::is_failure(fault.reason) && token.report == AckToken::Report::refusal)) {
      send({token, fault});
    }
  }
  // Both at once, for a recipient that refuses before it was expected.
  void refuse(const AckToken& token, mqtt::Fault fault) {
    expect(token);
    if (token.awaits_results()) send({token, fault});
  }
  // Tells an aggregator that a subscriber will not get its message, although nobody refused it.
  // That is how the REST API counts drops. Call it before the result. `why` is static text.
  void report_drop(const AckToken& token, const char* why) {
    if (token.is_aggregated() && !token.is_derived()) send_drop(token, why);
  }
  void receive(const record::AckResult& result) { collector_of(result.token).receive(result); }

 private:
  AckCollector& collector_of(const AckToken& token) const;
  void send(const record::AckResult& result);
  void send_drop(AckToken token, const char* why);

  const ShardIndex index_;
  const std::uint64_t& turn_;
  Outbox& outbox_;
  AckCollector& aggregators_;
  AckCollector* transactions_ = nullptr;
  std::array<AckCollector*, static_cast<std::size_t>(PublisherKind::count)> publishers_{};
  // The turn and the aggregator of the last drop, so that many subscribers share one report.
  std::tuple<std::uint64_t, ShardIndex, std::uint32_t> last_drop_;
};

}  // namespace switchyard
