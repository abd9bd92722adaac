#include "dataplane/api/mqtt_admin.h"

#include <algorithm>

#include "dataplane/admin/commands.h"
#include "dataplane/admin/publishing.h"
#include "dataplane/broker/shard_calls.h"
#include "dataplane/connections/connections.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/delivery/subscribe_jobs.h"
#include "dataplane/delivery/subscriptions.h"
#include "dataplane/retained/retained.h"

namespace switchyard {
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

// Makes a change, which says whether the session is a persistent one. Then waits until all that has
// been done to the session is stored, in a cluster on every in-sync replica. The wait begins in the
// turn of the change, so that a planned change of leader lets it finish.
Result<> commit_session(Fabric& fabric, const std::string& id,
                        const std::function<bool(Connections&, Sessions&)>& change) {
  const auto is_stored = std::make_shared<std::optional<bool>>();
  const Task commit = [&id, &change, is_stored, deadline = std::optional<Instant>()](
                          Runtime& runtime, Connections& connections, Sessions& sessions) mutable {
    if (!deadline) {
      deadline = runtime.now + std::chrono::seconds(10);
      if (!change(connections, sessions) || !runtime.fabric.settings.node) {
        *is_stored = true;
        return Progress::done;
      }
      CommitQueue& commits = sessions.partition_store_of(id)->commits;
      if (!commits.is_well()) return Progress::done;
      commits.when_stored([is_stored](bool is_so) { *is_stored = is_so; });
    }
    return *is_stored || runtime.now >= *deadline ? Progress::done : Progress::waiting;
  };
  if (!run_on(fabric, fabric.home_of(id), commit)) return stopping();
  if (!fabric.settings.node) return commit_on(fabric, fabric.home_of(id));
  if (*is_stored == true) return {};
  return Error{"the session's partition did not confirm the change, so it may not last; try again"};
}

// Without a QoS, it unsubscribes. A new subscription is in force when its job would have sent a
// SUBACK.
Task subscription_task(const std::string& id, const std::string& filter,
                       std::optional<mqtt::Qos> qos, SubscriptionOutcome& outcome,
                       bool& is_persistent) {
  return [&id, &filter, qos, &outcome, &is_persistent, job = std::uint64_t{0}](
             Sessions& sessions, Subscriptions& subscriptions, SubscribeJobs& jobs) mutable {
    Session* const session = sessions.find(id);
    is_persistent = session != nullptr && session->persistent;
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

Result<SubscriptionOutcome> change_subscription(Fabric& fabric, const std::string& id,
                                                const std::string& filter,
                                                std::optional<mqtt::Qos> qos) {
  SubscriptionOutcome outcome;
  bool is_persistent = false;
  if (!run_on(fabric, fabric.home_of(id),
              subscription_task(id, filter, qos, outcome, is_persistent)))
    return stopping();
  if (outcome.kind != SubscriptionOutcome::Kind::done) return outcome;
  const auto has_changed = [&](Connections&, Sessions&) { return is_persistent; };
  if (Result<> stored = commit_session(fabric, id, has_changed); !stored) return stored.error();
  return outcome;
}

// Topics with their packets. The last has no packet if it is the first that was left out.
using RetainedPage = std::map<std::string, std::string, matcher::LevelOrder>;

// It takes at least one value, whatever its size.
Task read_retained_page(matcher::Key filter, const std::string& from, std::size_t most,
                        std::size_t most_bytes, RetainedPage& page) {
  return
      [=, &page, cursor = ScanCursor{0, from}, bytes = std::size_t{0}](Retained& retained) mutable {
        bool is_full = false;
        retained.scan(filter, cursor, [&](const mqtt::Publish& value) {
          if (is_full) return;
          is_full = page.size() == most || bytes >= most_bytes;
          std::string& packet = page[std::string(value.topic)];
          if (!is_full) packet = mqtt::encode_publish(value, mqtt::Version::v5);
          bytes += packet.size();
        });
        return is_full || cursor.filter != 0 ? Progress::done : Progress::working;
      };
}

}  // namespace

Result<> MqttAdmin::install(const std::shared_ptr<const access::AclSnapshot>& acl_snapshot) {
  const bool refuses = acl_snapshot->has_refusing_profile();
  if (!run_steps(fabric_, {command::install(acl_snapshot, refuses), command::finish_install()}))
    return stopping();
  // Else a user who is deleted and made again could get their old sessions back after a crash.
  // The rules themselves are stored, so trouble with the disk does not undo the change.
  static_cast<void>(commit_everywhere(fabric_));
  return {};
}

Result<bool> MqttAdmin::disconnect(const std::string& id, bool ends_session) {
  bool has_session = false;
  const auto close = [&](Connections& connections, Sessions& sessions) {
    constexpr const char* kDetail = "an operator disconnected the client";
    Session* const session = sessions.find(id);
    has_session = session != nullptr;
    if (!has_session) return false;
    const bool is_persistent = session->persistent != nullptr;
    if (session->connection != nullptr) {
      connections.close(*session->connection, CloseCause::administrative_action, kDetail);
      sessions.detach(*session);
    }
    if (ends_session) sessions.expel(*session, CloseCause::administrative_action, kDetail);
    return is_persistent;
  };
  if (ends_session) {
    if (Result<> stored = commit_session(fabric_, id, close); !stored) return stored.error();
  } else if (!run_on(fabric_, fabric_.home_of(id),
                     [&](Connections& connections, Sessions& sessions) {
                       close(connections, sessions);
                     })) {
    return stopping();
  }
  return has_session;
}

Result<SubscriptionOutcome> MqttAdmin::subscribe(const std::string& id, const std::string& filter,
                                                 mqtt::Qos qos) {
  return change_subscription(fabric_, id, filter, qos);
}

Result<SubscriptionOutcome> MqttAdmin::unsubscribe(const std::string& id,
                                                   const std::string& filter) {
  return change_subscription(fabric_, id, filter, {});
}

Result<std::vector<PublishResult>> MqttAdmin::publish(std::span<const std::string> packets,
                                                      CatalogCheck check) {
  std::vector<PublishResult> results;
  if (fabric_.is_shutting_down() || !run_on(fabric_, 0, command::publish(packets, check, results)))
    return stopping();
  return results;
}

void MqttAdmin::publish(std::span<const std::string> packets, CatalogCheck check,
                        std::function<void(PublishResults)> done) {
  if (fabric_.is_shutting_down()) return done(stopping());
  const auto results = std::make_shared<std::vector<PublishResult>>();
  post_then(fabric_, 0, command::publish(packets, check, *results),
            [results, done = std::move(done)](bool is_done) {
              done(is_done ? PublishResults(std::move(*results)) : stopping());
            });
}

// A page ends where the first shard stopped, since what that one left out may come before the rest.
Result<Listing<std::string>> MqttAdmin::retained(matcher::Key filter, const Slice& slice) {
  const std::size_t limit = std::max<std::size_t>(slice.limit, 1);
  constexpr std::size_t kPageBytes = 16 * kMiB;
  auto pages = ask_everywhere<RetainedPage>(fabric_, [&](RetainedPage& page) {
    return read_retained_page(filter, slice.cursor, limit, kPageBytes / fabric_.shards(), page);
  });
  if (!pages) return pages.error();
  RetainedPage merged;
  for (RetainedPage& page : *pages) merged.merge(page);
  Listing<std::string> listing;
  for (auto& [topic, packet] : merged) {
    if (packet.empty() || listing.items.size() == limit) {
      listing.next = topic;
      break;
    }
    listing.items.push_back(std::move(packet));
  }
  return listing;
}

Result<std::size_t> MqttAdmin::remove_retained(matcher::Key filter) {
  auto outcomes = ask_everywhere<RetainedRemoval>(
      fabric_, [&](RetainedRemoval& outcome) { return command::remove_retained(filter, outcome); });
  if (!outcomes) return outcomes.error();
  if (Result<> stored = commit_everywhere(fabric_); !stored) return stored.error();
  std::size_t removed = 0;
  for (const RetainedRemoval& outcome : *outcomes) {
    if (!outcome.refusal.empty())
      return Error{"not every removal was stored and delivered: " + outcome.refusal};
    removed += outcome.removed;
  }
  return removed;
}

Result<std::vector<Denial>> MqttAdmin::denials() {
  auto all = gather_everywhere<Denial>(fabric_, [](std::vector<Denial>& found) {
    return [&found](Recent& recent) {
      found = recent.denials();
      std::ranges::reverse(found);
    };
  });
  if (all) std::ranges::stable_sort(*all, std::greater(), &Denial::at);
  return all;
}

}  // namespace switchyard
