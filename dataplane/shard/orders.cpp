#include "dataplane/shard/orders.h"

#include <algorithm>

#include "dataplane/shard/shard.h"

namespace switchyard::command {
namespace {

using Kind = SubscriptionOutcome::Kind;
using mqtt::Reason;

constexpr std::size_t kPublishesATurn = 64;

SubscriptionOutcome outcome_of(mqtt::Fault fault) {
  switch (fault.reason) {
    case Reason::success: return {};
    case Reason::no_subscription_existed:
      return {Kind::no_subscription, "the client has no such subscription"};
    case Reason::not_authorized: return {Kind::forbidden, fault.detail};
    case Reason::quota_exceeded: return {Kind::over_limit, fault.detail};
    default: return {Kind::invalid, fault.detail};
  }
}

// Publishes for a task. A session without a client stands in as the publisher, so that holds
// work as ever, and each message has an aggregator of its own. The aggregators keep it alive, since
// a shard that stops destroys its tasks first.
class OwnPublisher : public std::enable_shared_from_this<OwnPublisher> {
 public:
  bool is_held() const { return session_ != nullptr && session_->holds != 0; }

  void publish(Shard& shard, Bytes packet) {
    if (session_ == nullptr) session_ = &shard.sessions.open_own();
    const AckToken token = shard.aggregators.open_for(
        {.publisher = shard.address_of(*session_)},
        [self = shared_from_this(), index = results.size()](mqtt::Fault fault) {
          self->results[index] = {fault.reason, fault.detail};
          --self->unanswered_;
        });
    results.emplace_back();
    ++unanswered_;
    shard.publisher.publish(packet, token);
    shard.acks.report(token, {});
    shard.sender.flush_if_urgent();
  }

  bool has_all_results() const { return unanswered_ == 0; }
  void close(Shard& shard) {
    if (session_ != nullptr) shard.sessions.erase(*std::exchange(session_, nullptr));
  }

  std::vector<PublishResult> results;

 private:
  Session* session_ = nullptr;
  std::size_t unanswered_ = 0;
};

}  // namespace

Task install(const std::shared_ptr<const access::AclSnapshot>& acl_snapshot,
             bool has_refusing_profile) {
  return [&acl_snapshot, has_refusing_profile](Shard& shard) {
    if (&shard.authorizer.acl_snapshot() != acl_snapshot.get())
      shard.authorizer.install(acl_snapshot, has_refusing_profile);
    shard.views.note_rules(acl_snapshot);
    return shard.authorizer.advance();
  };
}

Task finish_install() {
  return [](Shard& shard) {
    shard.authorizer.return_withdrawn();
    return Progress::done;
  };
}

Task commit(bool& is_stored) {
  return [&is_stored, ticket = std::optional<log::Ticket>()](Shard& shard) mutable {
    if (!ticket) ticket = shard.commits.request();
    is_stored = shard.commits.has_passed(*ticket);
    return is_stored || !shard.commits.is_well() ? Progress::done : Progress::waiting;
  };
}

Task set_limits(const Limits& limits) {
  return [&](Shard& shard) {
    shard.set_limits(limits);
    return Progress::done;
  };
}

Task disconnect(const std::string& id, bool ends_session, bool& has_session) {
  return [&id, ends_session, &has_session](Shard& shard) {
    constexpr const char* kDetail = "an operator disconnected the client";
    Session* const session = shard.sessions.find(id);
    has_session = session != nullptr;
    if (!has_session) return Progress::done;
    if (session->connection != nullptr) {
      shard.connections.close(*session->connection, CloseCause::administrative_action, kDetail);
      shard.sessions.detach(*session);
    }
    if (ends_session) shard.sessions.expel(*session, CloseCause::administrative_action, kDetail);
    return Progress::done;
  };
}

// A new subscription is in force when its job would have sent a SUBACK.
Task change_subscription(const std::string& id, const std::string& filter,
                         std::optional<mqtt::Qos> qos, SubscriptionOutcome& outcome) {
  return [&id, &filter, qos, &outcome, job = std::uint64_t{0}](Shard& shard) mutable {
    Session* const session = shard.sessions.find(id);
    if (session == nullptr) {
      outcome = {Kind::no_client, "the client has no session"};
    } else if (job != 0) {
      const bool waits = std::any_of(
          session->jobs.begin(), session->jobs.end(),
          [&](const SubscribeJob& each) { return each.id == job && !each.acknowledged; });
      if (waits) return Progress::waiting;
    } else if (session->awaits_suback()) {
      return Progress::waiting;
    } else if (!qos) {
      // A listed filter is the name of its subscription, which a plain listener would give.
      outcome =
          outcome_of(shard.subscriptions.unsubscribe(*session, filter, matcher::Dialect::smart));
      if (outcome.kind != Kind::done &&
          !shard.subscriptions.unsubscribe(*session, filter, matcher::Dialect::mqtt))
        outcome = {};
    } else if (!shard.jobs.has_room(*session)) {
      outcome = {Kind::over_limit,
                 "the client has yet to take the retained messages of its last subscriptions"};
    } else {
      SubscribeJob& current = shard.jobs.current(*session);
      job = current.id;
      outcome = outcome_of(shard.subscriptions.subscribe(
          *session, current, {filter, {static_cast<std::uint8_t>(*qos)}}, 0,
          matcher::Dialect::smart));
      return Progress::working;
    }
    return Progress::done;
  };
}

Task publish(std::span<const std::string> packets, CatalogCheck check,
             std::vector<PublishResult>& results) {
  return [packets, check, &results, own = std::make_shared<OwnPublisher>(),
          ticket = PayloadChecks::Ticket()](Shard& shard) mutable {
    std::size_t count = 0;
    for (; count < std::min(packets.size(), kPublishesATurn) && !own->is_held(); ++count) {
      mqtt::Fault rejection;
      if (check != CatalogCheck::skip) {
        const mqtt::Publish message = fields_of(packets[count], mqtt::Version::v5);
        const auto readiness = shard.payload_checks.prepare(ticket, message);
        if (!readiness) break;
        rejection = shard.validation.judge(message, {});
      }
      if (rejection) {
        own->results.push_back(
            {rejection.reason, std::string("the catalog rejects it: ") + rejection.detail});
      } else {
        own->publish(shard, packets[count]);
      }
    }
    shard.stats[Stat::publishes_received].add(count);
    packets = packets.subspan(count);
    if (!packets.empty() || !own->has_all_results())
      return count != 0 ? Progress::working : Progress::waiting;
    results = std::move(own->results);
    own->close(shard);
    return Progress::done;
  };
}

// Each removal is an empty retained message at QoS 1, as a client would send it. So subscribers,
// streams, views and links all hear of it. One stretch of topics is under way at a time.
Task remove_retained(matcher::Key filter, RetainedRemoval& outcome) {
  return [filter, &outcome, cursor = ScanCursor(),
          own = std::make_shared<OwnPublisher>()](Shard& shard) mutable {
    if (!own->has_all_results()) return Progress::waiting;
    for (const PublishResult& result : std::exchange(own->results, {})) {
      if (result.is_refused()) outcome.refusal = result.detail;
    }
    if (cursor.filter != 0) {
      own->close(shard);
      return Progress::done;
    }
    if (own->is_held()) return Progress::waiting;
    std::vector<std::string> removals;
    shard.retained.scan(filter, cursor, [&](const mqtt::Publish& value) {
      if (is_system_topic(value.topic) || !shard.retained.has_real(value.topic)) return;
      removals.push_back(mqtt::encode_publish(
          {.topic = value.topic, .qos = mqtt::Qos::at_least_once, .retain = true, .packet_id = 1},
          mqtt::Version::v5));
    });
    for (const std::string& packet : removals) own->publish(shard, packet);
    outcome.removed += removals.size();
    return Progress::working;
  };
}

}  // namespace switchyard::command
