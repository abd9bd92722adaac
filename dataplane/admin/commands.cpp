#include "dataplane/admin/commands.h"

#include <algorithm>

#include "dataplane/connections/connections.h"
#include "dataplane/delivery/authorizer.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/delivery/subscribe_jobs.h"
#include "dataplane/delivery/subscriptions.h"
#include "dataplane/persistence/commits.h"

namespace switchyard::command {
namespace {

using Kind = SubscriptionOutcome::Kind;
using mqtt::Reason;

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

Task install(const std::shared_ptr<const access::AclSnapshot>& acl_snapshot,
             bool has_refusing_profile) {
  return [&acl_snapshot, has_refusing_profile](Authorizer& authorizer) {
    if (&authorizer.acl_snapshot() != acl_snapshot.get())
      authorizer.install(acl_snapshot, has_refusing_profile);

    return authorizer.advance();
  };
}

Task finish_install() {
  return [](Authorizer& authorizer) {
    authorizer.return_withdrawn();
    return Progress::done;
  };
}

Task commit(bool& is_stored) {
  return [&is_stored, ticket = std::optional<log::Ticket>()](Commits& commits) mutable {
    if (!ticket) ticket = commits.request();
    is_stored = commits.has_passed(*ticket);
    return is_stored || !commits.is_well() ? Progress::done : Progress::waiting;
  };
}

Task set_limits(const Limits& limits) {
  return [&](Runtime& runtime) {
    runtime.set_limits(limits);
    return Progress::done;
  };
}

Task disconnect(const std::string& id, bool ends_session, bool& has_session) {
  return [&id, ends_session, &has_session](Connections& connections, Sessions& sessions) {
    constexpr const char* kDetail = "an operator disconnected the client";
    Session* const session = sessions.find(id);
    has_session = session != nullptr;
    if (!has_session) return Progress::done;
    if (session->connection != nullptr) {
      connections.close(*session->connection, CloseCause::administrative_action, kDetail);
      sessions.detach(*session);
    }
    if (ends_session) sessions.expel(*session, CloseCause::administrative_action, kDetail);
    return Progress::done;
  };
}

// A new subscription is in force when its job would have sent a SUBACK.
Task change_subscription(const std::string& id, const std::string& filter,
                         std::optional<mqtt::Qos> qos, SubscriptionOutcome& outcome) {
  return [&id, &filter, qos, &outcome, job = std::uint64_t{0}](
             Sessions& sessions, Subscriptions& subscriptions, SubscribeJobs& jobs) mutable {
    Session* const session = sessions.find(id);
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
      outcome = outcome_of(subscriptions.unsubscribe(*session, filter, matcher::Dialect::smart));
      if (outcome.kind != Kind::done &&
          !subscriptions.unsubscribe(*session, filter, matcher::Dialect::mqtt))
        outcome = {};
    } else if (!jobs.has_room(*session)) {
      outcome = {Kind::over_limit,
                 "the client has yet to take the retained messages of its last subscriptions"};
    } else {
      SubscribeJob& current = jobs.current(*session);
      job = current.id;
      std::size_t steps = 0;
      outcome = outcome_of(subscriptions.subscribe(*session, current,
                                                   {filter, {static_cast<std::uint8_t>(*qos)}}, 0,
                                                   matcher::Dialect::smart, steps));
      return Progress::working;
    }
    return Progress::done;
  };
}

}  // namespace switchyard::command
