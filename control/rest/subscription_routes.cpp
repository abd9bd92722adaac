// The routes that define named subscriptions.
#include "control/rest/placement_json.h"
#include "control/rest/route.h"

namespace switchyard {
namespace {

Json describe_named(const Call& call, const StreamSnapshot& snapshot, const std::string& path) {
  const stream::Subscription& subscription = snapshot.subscription_at(path);
  const stream::Stream& stream = snapshot.stream_at(parent_of(path));
  const stream::SubscriptionGauge& gauge = *subscription.gauge;
  const std::chrono::milliseconds age = oldest_unacknowledged_age(subscription);
  const bool is_here = call.services.cluster == nullptr || gauge.is_own.get() != 0;
  Json::Object object = snapshot.definitions.find(path)->fields;
  object.insert(
      object.begin(),
      {{"namespace", stream.space}, {"stream", stream.name}, {"name", subscription.name}});
  object.insert(object.end(),
                {{"backlog", gauge.backlog.get()},
                 {"oldest_unacknowledged_age",
                  age.count() != 0 ? Json(std::to_string(age.count()) + "ms") : Json()},
                 {"consumers", gauge.consumers.get()},
                 {"dead", gauge.dead.get()},
                 {"dead_bytes", is_here ? Json(gauge.dead_bytes.get()) : Json()},
                 {"exhausted", is_here ? Json(gauge.exhausted.get()) : Json()},
                 {"delivered", gauge.delivered.get()},
                 {"acknowledged", gauge.acknowledged.get()},
                 {"redeliveries", gauge.redeliveries.get()},
                 {"dead_lettered", gauge.dead_lettered.get()},
                 {"lost", gauge.lost.get()}});
  if (const cluster::Cluster* const cluster = call.services.cluster) {
    Json::Object placement;
    add_placement(placement, cluster->snapshot()->metadata,
                  cluster::ReplicaGroup::of_subscription(subscription.id));
    object.push_back({"placement", std::move(placement)});
  }
  return object;
}

HttpAnswer list_named(const Call& call) {
  const auto snapshot = call.snapshot();
  return list_answer(page_of_keys(snapshot->stream_at(call.subject).subscriptions, call.slice()),
                     [&](const std::string& name) {
                       return describe_named(call, *snapshot, call.subject + '/' + name);
                     });
}

HttpAnswer get_named(const Call& call) {
  return json_answer(describe_named(call, *call.snapshot(), call.subject));
}

HttpAnswer put_named(const Call& call) {
  SubscriptionDraft draft = read_subscription(call.subject, Field(call.body));
  const auto [difference, snapshot] = call.change_streams(
      "subscription.set",
      [&](StreamRevision& revision) { revision.set_subscription(std::move(draft)); });
  return json_answer(describe_named(call, *snapshot, call.subject),
                     status_of_put(!difference.subscriptions.added.empty()));
}

HttpAnswer delete_named(const Call& call) {
  call.change_streams("subscription.delete", [&](StreamRevision& revision) {
    revision.remove_subscription(call.subject);
  });
  return {};
}

}  // namespace

std::vector<ApiRoute> subscription_routes() {
  constexpr std::string_view kOne = "/v1/streams/{namespace}/{name}/subscriptions/{sub}";
  // clang-format off
  return {
      {"GET", "/v1/streams/{namespace}/{name}/subscriptions", Role::read, scope::kFigures,
       "A stream's subscriptions", list_named, "NamedSubscription[]"},
      {"GET", kOne, Role::read, scope::kFigures, "One subscription, and its backlog", get_named,
       "NamedSubscription"},
      {"PUT", kOne, Role::admin, scope::kRules, "Create a subscription, or replace its settings",
       put_named, "NamedSubscription", {}, "NewNamedSubscription", kMiB},
      {"DELETE", kOne, Role::admin, scope::kRules,
       "Delete a subscription, its place and its dead letters", delete_named},
  };
  // clang-format on
}

}  // namespace switchyard
