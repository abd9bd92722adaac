#include "dataplane/admin/publishing.h"

#include "dataplane/mqtt/encode.h"
#include "dataplane/retained/retained.h"
#include "dataplane/routing/router.h"
#include "dataplane/validation/payload_checks.h"

namespace switchyard {

namespace {

constexpr std::size_t kPublishesATurn = 64;

// Publishes for one task, and is held as a client would be. Each message has an aggregator of its
// own. Those keep it alive, since a shard that stops destroys its tasks first.
class RestPublisher : public std::enable_shared_from_this<RestPublisher> {
 public:
  bool is_held(Runtime& runtime) const {
    return address_.id && runtime.backpressure.is_held(address_);
  }
  bool has_all_results() const { return unanswered_ == 0; }

  void publish(Runtime& runtime, Router& router, Bytes packet, const Publisher& publisher) {
    if (!address_.id) address_ = runtime.backpressure.open();
    const AckToken token = runtime.aggregators.open_for(
        {.publisher = address_},
        [self = shared_from_this(), index = results.size()](mqtt::Fault fault) {
          if (!self->results[index].is_refused())
            self->results[index] = {fault.reason, fault.detail};
          --self->unanswered_;
        });
    ++unanswered_;
    const PublishDecision decision = router.publish({packet}, publisher, token);
    const std::string by =
        decision.refusal == PublishRefusal::rejected ? "the catalog rejects it: " : "";
    results.push_back({decision.fault.reason, by + decision.fault.detail});
    runtime.acks.report(token, {});
  }

  void close(Runtime& runtime) {
    if (address_.id) runtime.backpressure.close(std::exchange(address_, {}));
  }

  std::vector<PublishResult> results;

 private:
  PublisherAddress address_;
  std::size_t unanswered_ = 0;
};

}  // namespace

Task command::publish(std::span<const std::string> packets, CatalogCheck check,
                      std::vector<PublishResult>& results) {
  return [packets, check, &results, own = std::make_shared<RestPublisher>(),
          pending = PayloadChecks::Pending()](Runtime& runtime, PayloadChecks& payload_checks,
                                              Router& router) mutable {
    const bool is_validated = check != CatalogCheck::skip;
    std::size_t count = 0;
    for (; count < std::min(packets.size(), kPublishesATurn) && !own->is_held(runtime); ++count) {
      const std::optional<CheckedPayload> checked =
          is_validated
              ? payload_checks.prepare(pending, fields_of(packets[count], mqtt::Version::v5))
              : CheckedPayload{};
      if (!checked) break;
      own->publish(runtime, router, packets[count],
                   {.source = is_validated ? PublishSource::rest : PublishSource::rest_unvalidated,
                    .checked = &*checked});
    }
    runtime.stats[Stat::publishes_received].add(count);
    packets = packets.subspan(count);
    if (!packets.empty() || !own->has_all_results())
      return count != 0 ? Progress::working : Progress::waiting;
    results = std::move(own->results);
    own->close(runtime);
    return Progress::done;
  };
}

// Each removal is an empty retained message at QoS 1, as a client would send it. So subscribers,
// streams, views and links all hear of it. One stretch of topics is under way at a time.
Task command::remove_retained(matcher::Key filter, RetainedRemoval& outcome) {
  return [filter, &outcome, cursor = ScanCursor(), own = std::make_shared<RestPublisher>()](
             Runtime& runtime, Router& router, Retained& retained) mutable {
    if (!own->has_all_results()) return Progress::waiting;
    for (const PublishResult& result : std::exchange(own->results, {})) {
      if (result.is_refused()) outcome.refusal = result.detail;
    }
    if (cursor.filter != 0) {
      own->close(runtime);
      return Progress::done;
    }
    if (own->is_held(runtime)) return Progress::waiting;
    std::vector<Message> removals;
    retained.scan(filter, cursor, [&](const mqtt::Publish& value) {
      if (is_system_topic(value.topic) || !retained.has_real(value.topic)) return;
      removals.push_back(retained.removal_of(value.topic, mqtt::Qos::at_least_once));
    });
    for (const Message& removal : removals)
      own->publish(runtime, router, removal.packet_at(runtime.now),
                   {PublishSource::rest_unvalidated});
    outcome.removed += removals.size();
    return Progress::working;
  };
}

Task query::first_rejection(std::span<const std::string> packets, std::optional<Rejection>& found) {
  return [packets, &found, next = std::size_t{0}, pending = PayloadChecks::Pending()](
             Validation& validation, PayloadChecks& payload_checks, PublishPolicy& policy) mutable {
    for (const std::size_t end = std::min(packets.size(), next + kPublishesATurn); next < end;
         ++next) {
      const mqtt::Publish message = fields_of(packets[next], mqtt::Version::v5);
      const auto checked = payload_checks.prepare(pending, message);
      if (!checked) return Progress::waiting;
      if (const mqtt::Fault fault =
              policy.preview({.source = PublishSource::rest, .checked = &*checked}, message)
                  .fault) {
        found = {next, fault.reason == mqtt::Reason::payload_format_invalid, fault.detail};
        return Progress::done;
      }
    }
    return next < packets.size() && validation.any() ? Progress::working : Progress::done;
  };
}

}  // namespace switchyard
