// The routes that define namespaces, streams and named subscriptions, and that browse a stream.
#include "control/cluster/cluster.h"
#include "control/rest/messages.h"
#include "control/rest/route.h"

namespace switchyard {
namespace {

// In a cluster: the leader, epoch and replicas of a partition or a subscription, and those in sync.
void add_placement(Json::Object& object, const cluster::ClusterMetadata& metadata,
                   cluster::ReplicaGroup group) {
  const cluster::Assignment* const found = metadata.find(group);
  const cluster::Assignment assignment = found != nullptr ? *found : cluster::Assignment();
  const auto names_of = [&](cluster::NodeSet nodes) {
    std::set<std::string> names;
    for (const cluster::NodeId node : nodes& metadata.known)
      names.insert(metadata.members[node].name);
    return Json::Array(names.begin(), names.end());
  };
  const cluster::NodeId leader = metadata.leader_of(assignment);
  object.insert(
      object.end(),
      {{"leader", metadata.live.contains(leader) ? Json(metadata.members[leader].name) : Json()},
       {"epoch", assignment.epoch},
       {"replicas", names_of(assignment.replicas)},
       {"in_sync", names_of(assignment.in_sync)}});
}

// In a cluster: the `replicas` and `min_in_sync` that the stream has not chosen.
void add_replication(Json::Object& object, const cluster::ClusterMetadata& metadata,
                     const stream::Stream& stream) {
  const std::uint32_t replicas =
      placement::replicas_among(stream.replicas, placement::population_of(metadata));
  Json::Object defaults;
  if (stream.replicas == 0) defaults.push_back({"replicas", replicas});
  if (stream.min_in_sync == 0)
    defaults.push_back({"min_in_sync", placement::min_in_sync_among(0, replicas)});
  object.insert(object.end(), defaults.begin(), defaults.end());
  object.push_back({"defaults", std::move(defaults)});
}

Json describe_space(const StreamSnapshot& snapshot, const std::string& name) {
  const std::vector<const stream::Stream*> streams = snapshot.streams_in(name);
  std::uint64_t bytes = 0;
  for (const stream::Stream* const stream : streams) bytes += stored_bytes(*stream);
  return Json::Object{{"name", name},
                      {"max_bytes", snapshot.field_of(name, "max_bytes")},
                      {"max_streams", snapshot.field_of(name, "max_streams")},
                      {"stream_count", streams.size()},
                      {"stored_bytes", bytes}};
}

HttpAnswer list_spaces(const Call& call) {
  const auto snapshot = call.snapshot();
  return list_answer(page_of_keys(snapshot->directory.spaces, call.slice()),
                     [&](const std::string& name) { return describe_space(*snapshot, name); });
}

HttpAnswer get_space(const Call& call) {
  const auto snapshot = call.snapshot();
  snapshot->space_at(call.subject);
  return json_answer(describe_space(*snapshot, call.subject));
}

HttpAnswer put_space(const Call& call) {
  NamespaceDraft draft = read_space(call.subject, Field(call.body));
  const auto [difference, snapshot] = call.change_streams(
      "namespace.set", [&](StreamRevision& revision) { revision.set_space(std::move(draft)); });
  return json_answer(describe_space(*snapshot, call.subject),
                     status_of_put(!difference.spaces.added.empty()));
}

HttpAnswer delete_space(const Call& call) {
  call.change_streams("namespace.delete",
                      [&](StreamRevision& revision) { revision.remove_space(call.subject); });
  return {};
}

Json describe_stream(const Call& call, const StreamSnapshot& snapshot, const std::string& path) {
  const stream::Stream& stream = snapshot.stream_at(path);
  const auto cluster_state =
      call.services.cluster != nullptr ? call.services.cluster->snapshot() : nullptr;
  Json::Array partitions;
  std::uint64_t messages = 0;
  std::uint64_t all_bytes = 0;
  for (std::uint32_t partition = 0; partition < stream.partitions(); ++partition) {
    const stream::PartitionGauge& gauge = *stream.gauges[partition];
    const std::uint64_t first = gauge.first_offset.get();
    const std::uint64_t next = std::max(first, gauge.next_offset.get());
    const std::uint64_t bytes = gauge.bytes.get();
    messages += next - first;
    all_bytes += bytes;
    const cluster::ReplicaGroup group{stream.id, partition};
    const std::size_t shards =
        cluster_state
            ? cluster_state->metadata.members[cluster_state->metadata.leader_of(group)].shards
            : call.services.broker.shards();
    Json::Object status{{"partition", partition},
                        {"shard", stream.shard_of(partition, shards)},
                        {"first_offset", first},
                        {"next_offset", next},
                        {"bytes", bytes}};
    if (cluster_state) add_placement(status, cluster_state->metadata, group);
    partitions.emplace_back(std::move(status));
  }
  Json::Object object = snapshot.definitions.find(path)->fields;
  object.insert(object.begin(), {{"namespace", stream.space}, {"name", stream.name}});
  if (cluster_state) add_replication(object, cluster_state->metadata, stream);
  object.insert(object.end(), {{"stored_messages", messages},
                               {"stored_bytes", all_bytes},
                               {"subscription_count", stream.subscriptions.size()}});
  object.push_back({"partition_status", std::move(partitions)});
  return object;
}

// Of one namespace, if the route names one.
HttpAnswer list_streams(const Call& call) {
  const auto snapshot = call.snapshot();
  if (!call.subject.empty()) snapshot->space_at(call.subject);
  const std::string prefix = call.subject.empty() ? "" : call.subject + '/';
  return list_answer(
      page_of_keys(snapshot->directory.ids, call.slice(), prefix),
      [&](const std::string& path) { return describe_stream(call, *snapshot, path); });
}

HttpAnswer get_stream(const Call& call) {
  return json_answer(describe_stream(call, *call.snapshot(), call.subject));
}

HttpAnswer put_stream(const Call& call) {
  StreamDraft draft = read_stream(call.subject, Field(call.body));
  const auto [difference, snapshot] = call.change_streams(
      "stream.set", [&](StreamRevision& revision) { revision.set_stream(std::move(draft)); });
  return json_answer(describe_stream(call, *snapshot, call.subject),
                     status_of_put(!difference.streams.added.empty()));
}

HttpAnswer delete_stream(const Call& call) {
  call.change_streams("stream.delete",
                      [&](StreamRevision& revision) { revision.remove_stream(call.subject); });
  return {};
}

HttpAnswer browse_stream(const Call& call) {
  const auto snapshot = call.snapshot();
  const stream::Stream& stream = snapshot->stream_at(call.subject);
  const std::uint32_t partition = call.partition_of(stream);
  const std::uint64_t offset = call.number("offset", 0, INT64_MAX).value_or(0);
  const std::vector<stream::MessageCopy> messages =
      from_shards(call.services.broker.stream_admin().browse(
          stream, partition, call.numeric_cursor().value_or(offset), call.slice().limit));
  Json::Array items;
  for (const stream::MessageCopy& message : messages) items.emplace_back(describe_stored(message));
  const std::uint64_t next = messages.empty() ? UINT64_MAX : messages.back().offset + 1;
  const bool has_more = next < stream.gauges[partition]->next_offset.get();
  return page_answer(std::move(items),
                     has_more ? std::optional(std::to_string(next)) : std::nullopt);
}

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

std::vector<ApiRoute> stream_routes() {
  constexpr std::string_view kSpace = "/v1/namespaces/{name}";
  constexpr std::string_view kStream = "/v1/streams/{namespace}/{name}";
  constexpr std::string_view kSub = "/v1/streams/{namespace}/{name}/subscriptions/{sub}";
  // clang-format off
  return {
      {"GET", "/v1/namespaces", Role::read, scope::kFigures, "The namespaces", list_spaces,
       "Namespace[]"},
      {"GET", kSpace, Role::read, scope::kFigures, "One namespace", get_space, "Namespace"},
      {"PUT", kSpace, Role::admin, scope::kRules, "Set a namespace's limits", put_space,
       "Namespace", {}, "NewNamespace"},
      {"DELETE", kSpace, Role::admin, scope::kRules, "Delete a namespace that has no stream",
       delete_space},
      {"GET", "/v1/streams", Role::read, scope::kFigures, "The streams", list_streams, "Stream[]"},
      {"GET", "/v1/streams/{namespace}", Role::read, scope::kFigures, "A namespace's streams",
       list_streams, "Stream[]"},
      {"GET", kStream, Role::read, scope::kFigures, "One stream, and its partitions", get_stream,
       "Stream"},
      {"PUT", kStream, Role::admin, scope::kRules, "Create a stream, or replace its settings",
       put_stream, "Stream", {}, "NewStream", kMiB},
      {"DELETE", kStream, Role::admin, scope::kRules,
       "Delete a stream, its messages and its subscriptions", delete_stream},
      {"GET", "/v1/streams/{namespace}/{name}/messages", Role::read, scope::kPartitionFigures,
       "Browse a partition without consuming", browse_stream, "StoredMessage[]",
       {"partition", "offset"}},
      {"GET", "/v1/streams/{namespace}/{name}/subscriptions", Role::read, scope::kFigures,
       "A stream's subscriptions", list_named, "NamedSubscription[]"},
      {"GET", kSub, Role::read, scope::kFigures, "One subscription, and its backlog", get_named,
       "NamedSubscription"},
      {"PUT", kSub, Role::admin, scope::kRules, "Create a subscription, or replace its settings",
       put_named, "NamedSubscription", {}, "NewNamedSubscription", kMiB},
      {"DELETE", kSub, Role::admin, scope::kRules,
       "Delete a subscription, its place and its dead letters", delete_named},
  };
  // clang-format on
}

}  // namespace switchyard
