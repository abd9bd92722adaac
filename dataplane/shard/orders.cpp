#include "dataplane/shard/orders.h"

#include <algorithm>

#include "dataplane/shard/shard.h"

namespace switchyard::order {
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

}  // namespace

Errand install(const std::shared_ptr<const access::Rulebook>& rulebook, bool has_refusing_profile) {
  return [&rulebook, has_refusing_profile](Shard& shard) {
    if (&shard.permits.rulebook() != rulebook.get())
      shard.permits.install(rulebook, has_refusing_profile);
    return shard.permits.advance();
  };
}

Errand finish_install() {
  return [](Shard& shard) {
    shard.permits.return_withdrawn();
    return Progress::done;
  };
}

Errand commit(bool& is_stored) {
  return [&is_stored, ticket = std::optional<log::Ticket>()](Shard& shard) mutable {
    if (!ticket) ticket = shard.commits.request();
    is_stored = shard.commits.has_passed(*ticket);
    return is_stored || !shard.commits.is_well() ? Progress::done : Progress::waiting;
  };
}

Errand set_limits(const Limits& limits) {
  return [&](Shard& shard) {
    shard.set_limits(limits);
    return Progress::done;
  };
}

Errand disconnect(const std::string& id, bool ends_session, bool& has_session) {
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
Errand change_subscription(const std::string& id, const std::string& filter,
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

// A session without a client stands in as the publisher, so that holds and verdicts work as ever.
Errand publish(std::span<const std::string> packets, std::size_t& refused) {
  return [packets, &refused, own = static_cast<Session*>(nullptr)](Shard& shard) mutable {
    if (own == nullptr) own = &shard.sessions.open_own();
    std::size_t count = 0;
    for (; count < std::min(packets.size(), kPublishesATurn) && own->holds == 0; ++count) {
      if (shard.enforcement.judge(fields_of(packets[count], mqtt::Version::v5), {})) {
        ++own->dropped;
        continue;
      }
      const Origin origin = shard.acks.open(*own, {});
      shard.publisher.publish(packets[count], origin);
      shard.acks.report(origin, {});
      shard.sender.flush_if_urgent();
    }
    shard.stats[Stat::publishes_received].add(count);
    packets = packets.subspan(count);
    if (!packets.empty() || !own->pending_acks.empty())
      return count != 0 ? Progress::working : Progress::waiting;
    refused = own->dropped;
    shard.sessions.erase(*own);
    return Progress::done;
  };
}

Errand remove_retained(matcher::Key filter, std::size_t& removed) {
  return [filter, &removed, cursor = ScanCursor()](Shard& shard) mutable {
    std::vector<std::string> topics;
    shard.retained.scan(filter, cursor, [&](const mqtt::Publish& value) {
      if (!is_system_topic(value.topic) && shard.retained.has_real(value.topic))
        topics.emplace_back(value.topic);
    });
    for (const std::string& topic : topics) {
      const std::string packet =
          mqtt::encode_publish({.topic = topic, .retain = true}, mqtt::Version::v5);
      shard.retained.keep({packet}, topic, {});
    }
    removed += topics.size();
    return cursor.filter != 0 ? Progress::done : Progress::working;
  };
}

}  // namespace switchyard::order
