// The routes that consume a named subscription, or move it.
#include <fmt/core.h>

#include "control/common/text.h"
#include "control/config/values.h"
#include "control/rest/messages.h"
#include "control/rest/route.h"

namespace switchyard {
namespace {

constexpr std::size_t kUsualPull = 100;
constexpr std::size_t kLargestPull = 1000;
constexpr Duration kLongestWait = std::chrono::seconds(30);
constexpr std::size_t kMostAckIds = 10'000;
// Unlike a pull from this node's own client, each holds a thread on both nodes.
constexpr std::size_t kMostForwardedPulls = 16;

// The subscription that a call names, and what keeps it alive.
struct Consumed {
  explicit Consumed(const Call& call)
      : snapshot(call.snapshot()), subscription(snapshot->subscription_at(call.subject)),
        stream(snapshot->stream_at(parent_of(call.subject))),
        admin(call.services.broker.subscription_admin()) {}

  std::shared_ptr<const StreamSnapshot> snapshot;
  const stream::Subscription& subscription;
  const stream::Stream& stream;
  SubscriptionAdmin admin;
};

using Targets = std::vector<std::optional<std::uint64_t>>;

Targets read_targets(const Field& offsets, const stream::Stream& stream) {
  if (offsets.members().empty()) offsets.refuse("it names no partition");
  Targets targets(stream.partitions());
  for (const Json::Member& member : offsets.members()) {
    const Field offset = offsets.member(member);
    Result<std::uint64_t> partition = parse_count(member.name, 0, stream.partitions() - 1);
    if (!partition)
      offset.refuse(fmt::format("the partitions are 0 to {}", stream.partitions() - 1));
    if (targets[*partition]) offset.refuse("that partition is given twice");
    const stream::PartitionGauge& gauge = *stream.gauges[*partition];
    targets[*partition] =
        std::max(offset.number(0, gauge.next_offset.get()), gauge.first_offset.get());
  }
  return targets;
}

HttpAnswer seek(const Call& call) {
  Consumed consumed(call);
  const Field body(call.body);
  body.allow_only({"to", "offsets"});
  const std::optional<Field> to = body.find("to");
  const std::optional<Field> offsets = body.find("offsets");
  if (to && offsets) offsets->refuse("give to or offsets, not both");
  Targets targets;
  std::string detail = "to offsets";
  if (offsets) {
    targets = read_targets(*offsets, consumed.stream);
  } else {
    const StreamPosition place = read_position(body.at("to"));
    const stream::Offsets found = call.services.streams.locate(consumed.stream, place);
    targets.assign(found.begin(), found.end());
    detail = "to " + place.text();
  }
  from_shards(consumed.admin.seek(consumed.subscription.id, targets));
  call.audit("subscription.seek", call.subject, detail);
  Json::Object moved;
  for (std::size_t partition = 0; partition < targets.size(); ++partition) {
    if (const auto& target = targets[partition])
      moved.push_back({std::to_string(partition), *target});
  }
  return json_answer(Json::Object{{"offsets", std::move(moved)}});
}

// With the subscription's id, so that one which is sent to another acknowledges nothing there.
std::string ack_id_text(stream::SubscriptionId id, std::uint64_t ack_id) {
  return fmt::format("{:08x}{:016x}", id, ack_id);
}

std::optional<std::uint64_t> read_ack_id(const Field& field, stream::SubscriptionId id) {
  const Bytes text = field.text();
  const auto owner = parse_number(text.substr(0, 8), 16);
  const auto ack_id = text.size() == 24 ? parse_number(text.substr(8), 16) : std::nullopt;
  if (!owner || !ack_id) field.refuse("it must be the ack_id of a message that was pulled");
  return owner == id ? ack_id : std::nullopt;
}

HttpAnswer answer_pulled(stream::SubscriptionId id, const std::vector<stream::Pulled>& pulled) {
  Json::Array items;
  for (const stream::Pulled& each : pulled) {
    Json::Object item = describe_stored(each.message);
    item.push_back({"attempt", each.attempt});
    item.push_back({"ack_id", ack_id_text(id, each.ack_id)});
    items.emplace_back(std::move(item));
  }
  return json_answer(Json::Object{{"items", std::move(items)}});
}

HttpAnswer pull(const Call& call) {
  const stream::SubscriptionId id = Consumed(call).subscription.id;
  const Field body(call.body);
  body.allow_only({"max", "wait"});
  const std::optional<Field> max = body.find("max");
  const std::size_t most = max ? max->number(1, kLargestPull) : kUsualPull;
  const std::optional<Field> given = body.find("wait");
  const Duration wait = given ? read_duration(*given, {}, kLongestWait) : Duration();
  // Half of the queue is left to other requests. A pull past the limit may take what is there.
  const std::size_t limit = call.is_forwarded ? kMostForwardedPulls : most_queued_requests() / 2;
  std::atomic<std::size_t>& waiting = (*call.services.waiting_pulls)[call.is_forwarded ? 1 : 0];
  bool waits = false;
  for (std::size_t seen = waiting; wait != Duration() && !waits && seen < limit;)
    waits = waiting.compare_exchange_weak(seen, seen + 1);
  const auto finish = [=, &waiting](SubscriptionAdmin::PullResult& result) {
    if (waits) --waiting;
    const auto pulled = from_shards(std::move(result));
    if (!pulled)
      throw Refusal(Status::conflict, "the subscription is exclusive, and has another consumer");
    if (pulled->empty() && !waits && wait != Duration())
      throw Refusal(Status::too_many,
                    fmt::format("there is no message, and {} other pulls wait", limit));
    return answer_pulled(id, *pulled);
  };
  return {.deferred = [=, &broker = call.services.broker](const HttpAnswer::Resume& resume) {
    broker.subscription_admin().pull(id, most, waits ? wait : Duration(), [=](auto result) {
      resume(std::bind_front(finish, std::move(result)));
    });
  }};
}

HttpAnswer acknowledge(const Call& call) {
  Consumed consumed(call);
  const Field body(call.body);
  body.allow_only({"ack_ids"});
  std::vector<std::uint64_t> ack_ids;
  for (const Field& item : body.at("ack_ids").items(kMostAckIds)) {
    if (const auto ack_id = read_ack_id(item, consumed.subscription.id)) ack_ids.push_back(*ack_id);
  }
  const std::size_t count =
      from_shards(consumed.admin.acknowledge(consumed.subscription.id, ack_ids));
  return json_answer(Json::Object{{"acknowledged", count}});
}

HttpAnswer list_dead(const Call& call) {
  Consumed consumed(call);
  const auto read = [&](std::uint64_t from, std::size_t limit) {
    return from_shards(consumed.admin.dead(consumed.subscription.id, from, limit));
  };
  Listing<stream::DeadLetter> page{read(call.numeric_cursor().value_or(0), call.slice().limit)};
  // A page may have been cut short by its size, so only the owner knows whether there are more.
  if (!page.items.empty() && !read(page.items.back().number + 1, 1).empty())
    page.next = std::to_string(page.items.back().number + 1);
  return list_answer(page, [](const stream::DeadLetter& letter) {
    Json::Object item = describe_stored(letter.message);
    item.push_back({"attempts", letter.attempts});
    item.push_back({"reason", letter.reason});
    return item;
  });
}

HttpAnswer redrive(const Call& call) {
  Consumed consumed(call);
  const std::uint64_t count = from_shards(consumed.admin.redrive(consumed.subscription.id));
  if (count != 0)
    call.audit("subscription.redrive", call.subject, "redrove " + std::to_string(count));
  return json_answer(Json::Object{{"redriven", count}});
}

HttpAnswer purge(const Call& call) {
  Consumed consumed(call);
  const std::uint64_t count = from_shards(consumed.admin.purge(consumed.subscription.id));
  if (count != 0) call.audit("subscription.purge", call.subject, "purged " + std::to_string(count));
  return json_answer(Json::Object{{"purged", count}});
}

}  // namespace

std::vector<ApiRoute> consumer_routes() {
  // clang-format off
  return {
      {"POST", "/v1/streams/{namespace}/{name}/subscriptions/{sub}/seek", Role::admin,
       scope::kSubscriptionFigures, "Replay or skip", seek, "Sought", {}, "Seek"},
      {"POST", "/v1/streams/{namespace}/{name}/subscriptions/{sub}/pull", Role::admin,
       scope::kSubscription, "Take messages, which come again unless they are acknowledged", pull,
       "Pulled", {}, "Pull"},
      {"POST", "/v1/streams/{namespace}/{name}/subscriptions/{sub}/ack", Role::admin,
       scope::kSubscription, "Acknowledge messages that were pulled", acknowledge, "Acknowledged",
       {}, "Ack", kMiB},
      {"GET", "/v1/streams/{namespace}/{name}/subscriptions/{sub}/dead", Role::read,
       scope::kSubscriptionFigures, "The dead letters, oldest first", list_dead, "DeadLetter[]"},
      {"POST", "/v1/streams/{namespace}/{name}/subscriptions/{sub}/redrive", Role::admin,
       scope::kSubscription, "Deliver the dead letters again", redrive, "Redriven"},
      {"DELETE", "/v1/streams/{namespace}/{name}/subscriptions/{sub}/dead", Role::admin,
       scope::kSubscription, "Delete the dead letters", purge, "Purged"},
  };
  // clang-format on
}

}  // namespace switchyard
