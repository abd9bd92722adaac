#include "dataplane/api/controls.h"

#include <algorithm>

#include "dataplane/admin/commands.h"
#include "dataplane/admin/filter_census.h"
#include "dataplane/admin/queries.h"
#include "dataplane/api/calls.h"

#include "dataplane/admin/publishing.h"

namespace switchyard {
namespace {

constexpr std::size_t kRetainedPageBytes = 16 * kMiB;

bool run_at_home(Fabric& fabric, Bytes client_id, Task task) {
  return run_on(fabric, fabric.owner_of(client_id), std::move(task));
}

Result<SubscriptionOutcome> change_subscription(Fabric& fabric, const std::string& id,
                                                const std::string& filter,
                                                std::optional<mqtt::Qos> qos) {
  SubscriptionOutcome outcome;
  if (!run_at_home(fabric, id, command::change_subscription(id, filter, qos, outcome)))
    return stopping();
  if (outcome.kind != SubscriptionOutcome::Kind::done) return outcome;
  if (Result<> stored = commit_on(fabric, fabric.owner_of(id)); !stored) return stored.error();
  return outcome;
}

// One more than the page holds, to tell whether there is a next.
template <typename Item>
query::Findings<Item> findings_for(const Slice& slice) {
  return {slice.cursor, std::max<std::size_t>(slice.limit, 1) + 1};
}

template <typename Item>
Listing<Item> listing_of(query::Findings<Item>& found) {
  Listing<Item> listing;
  const bool has_more = found.items.size() >= found.limit;
  for (auto& [key, item] : found.items) {
    listing.items.push_back(std::move(item));
    if (listing.items.size() + 1 < found.limit) continue;
    if (has_more) listing.next = key;
    break;
  }
  return listing;
}

template <typename Item, typename Make>
Result<Listing<Item>> list_everywhere(Fabric& fabric, const Slice& slice, Make make) {
  std::vector found(fabric.shards(), findings_for<Item>(slice));
  if (!run_everywhere(fabric, [&](std::size_t shard) { return make(found[shard]); }))
    return stopping();
  for (std::size_t shard = 1; shard < found.size(); ++shard)
    found[0].items.merge(found[shard].items);
  return listing_of(found[0]);
}

}  // namespace

Result<> Controls::install(const std::shared_ptr<const access::AclSnapshot>& acl_snapshot) {
  const bool refuses = acl_snapshot->has_refusing_profile();
  if (!run_everywhere(fabric_,
                      [&](std::size_t) { return command::install(acl_snapshot, refuses); }) ||
      !run_everywhere(fabric_, [](std::size_t) { return command::finish_install(); }))
    return stopping();
  // Else a user who is deleted and made again could get their old sessions back after a crash.
  // The rules themselves are stored, so trouble with the disk does not undo the change.
  static_cast<void>(commit_everywhere(fabric_));
  return {};
}

Result<> Controls::set_limits(const Limits& limits) {
  if (!run_everywhere(fabric_, [&](std::size_t) { return command::set_limits(limits); }))
    return stopping();
  fabric_.note_limits(limits);
  return {};
}

Result<Listing<ClientReport>> Controls::clients(const ClientQuery& query, const Slice& slice) {
  return list_everywhere<ClientReport>(fabric_, slice,
                                       [&](auto& found) { return query::clients(query, found); });
}

Result<std::optional<ClientReport>> Controls::client(const std::string& id) {
  std::optional<ClientReport> found;
  if (!run_at_home(fabric_, id, query::client(id, found))) return stopping();
  return found;
}

Result<bool> Controls::disconnect(const std::string& id, bool ends_session) {
  bool has_session = false;
  if (!run_at_home(fabric_, id, command::disconnect(id, ends_session, has_session)))
    return stopping();
  if (!ends_session) return has_session;
  if (Result<> stored = commit_on(fabric_, fabric_.owner_of(id)); !stored) return stored.error();
  return has_session;
}

Result<std::optional<Listing<SubscriptionReport>>> Controls::subscriptions_of(const std::string& id,
                                                                              const Slice& slice) {
  bool has_session = false;
  auto found = findings_for<SubscriptionReport>(slice);
  if (!run_at_home(fabric_, id, query::subscriptions_of(id, has_session, found))) return stopping();
  return has_session ? std::optional(listing_of(found)) : std::nullopt;
}

Result<SubscriptionOutcome> Controls::subscribe(const std::string& id, const std::string& filter,
                                                mqtt::Qos qos) {
  return change_subscription(fabric_, id, filter, qos);
}

Result<SubscriptionOutcome> Controls::unsubscribe(const std::string& id,
                                                  const std::string& filter) {
  return change_subscription(fabric_, id, filter, {});
}

Result<Listing<SubscriptionReport>> Controls::receivers(const std::string& topic,
                                                        const Slice& slice) {
  std::vector<std::vector<std::string>> owned(fabric_.shards());
  if (!run_everywhere(
          fabric_, [&](std::size_t shard) { return query::groups_matching(topic, owned[shard]); }))
    return stopping();
  std::vector<std::string> groups;
  for (const auto& names : owned) groups.insert(groups.end(), names.begin(), names.end());
  return list_everywhere<SubscriptionReport>(
      fabric_, slice, [&](auto& found) { return query::receivers(topic, groups, found); });
}

Result<query::FilterCounts> Controls::filters(const std::set<Bytes>& words) {
  std::vector<query::FilterCounts> found(fabric_.shards());
  if (!run_everywhere(fabric_,
                      [&](std::size_t shard) { return query::filter_census(words, found[shard]); }))
    return stopping();
  for (std::size_t shard = 1; shard < found.size(); ++shard) {
    for (const auto& [key, count] : found[shard]) found[0][key] += count;
  }
  return std::move(found[0]);
}

Result<std::vector<PublishResult>> Controls::publish(std::span<const std::string> packets,
                                                     CatalogCheck check) {
  std::vector<PublishResult> results;
  if (fabric_.is_shutting_down() || !run_on(fabric_, 0, command::publish(packets, check, results)))
    return stopping();
  return results;
}

void Controls::publish(std::span<const std::string> packets, CatalogCheck check,
                       std::function<void(PublishResults)> done) {
  // The shard lets go of the task when it has finished, or when the broker stops first.
  using Results = std::vector<PublishResult>;
  const std::shared_ptr<Results> results(
      new Results, [done = std::move(done), count = packets.size()](Results* last) {
        const std::unique_ptr<Results> own(last);
        done(own->size() == count ? PublishResults(std::move(*own)) : stopping());
      });
  if (fabric_.is_shutting_down()) return;
  fabric_.post(0, [results, step = command::publish(packets, check, *results)](TaskContext& shard) {
    return step(shard);
  });
}

// A page ends where the first shard stopped, since what that one left out may come before the rest.
Result<Listing<std::string>> Controls::retained(matcher::Key filter, const Slice& slice) {
  const std::size_t limit = std::max<std::size_t>(slice.limit, 1);
  std::vector<query::RetainedFindings> found(fabric_.shards());
  if (!run_everywhere(fabric_, [&](std::size_t shard) {
        return query::retained(filter, slice.cursor, limit, kRetainedPageBytes / found.size(),
                               found[shard]);
      })) {
    return stopping();
  }
  std::map<std::string, std::string, query::Order> merged;
  for (query::RetainedFindings& each : found) {
    merged.insert(std::move_iterator(each.values.begin()), std::move_iterator(each.values.end()));
    if (each.next) merged.try_emplace(*each.next);
  }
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

Result<std::size_t> Controls::remove_retained(matcher::Key filter) {
  std::vector<RetainedRemoval> outcomes(fabric_.shards());
  if (!run_everywhere(fabric_, [&](std::size_t shard) {
        return command::remove_retained(filter, outcomes[shard]);
      }))
    return stopping();
  if (Result<> stored = commit_everywhere(fabric_); !stored) return stored.error();
  std::size_t removed = 0;
  for (const RetainedRemoval& outcome : outcomes) {
    if (!outcome.refusal.empty())
      return Error{"not every removal was stored and delivered: " + outcome.refusal};
    removed += outcome.removed;
  }
  return removed;
}

Result<std::vector<Denial>> Controls::denials() {
  std::vector<std::vector<Denial>> found(fabric_.shards());
  if (!run_everywhere(fabric_, [&](std::size_t shard) { return query::denials(found[shard]); }))
    return stopping();
  std::vector<Denial> all;
  for (const auto& each : found) all.insert(all.end(), each.rbegin(), each.rend());
  std::stable_sort(all.begin(), all.end(),
                   [](const Denial& one, const Denial& other) { return one.at > other.at; });
  return all;
}

}  // namespace switchyard
