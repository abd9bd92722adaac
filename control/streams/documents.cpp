#include "control/streams/documents.h"

#include <fmt/format.h>

#include <algorithm>

#include "control/common/encodings.h"
#include "control/rules/documents.h"
#include "control/streams/expressions.h"
#include "control/streams/quantities.h"
#include "dataplane/base/taking.h"

namespace switchyard {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kRoutingNames[] = {"round_robin", "single_partition"};
static_assert(stream::Routing::single_partition == stream::Routing{1});
constexpr std::string_view kTypeNames[] = {"exclusive", "failover", "shared", "key_shared"};
static_assert(stream::SubscriptionType::key_shared == stream::SubscriptionType{3});

constexpr Duration kLongestAge = std::chrono::days(10'000);
constexpr std::uint32_t kMostAttempts = 1000;

// `parts` says what each name in the path is. The body may repeat them.
void check_path(std::string_view path, const Field& body,
                std::initializer_list<const char*> parts) {
  if (std::cmp_not_equal(std::count(path.begin(), path.end(), '/') + 1, parts.size()))
    body.refuse(fmt::format("{} is not of the form {}", in_quotes(path), fmt::join(parts, "/")));
  for (const char* const part : parts) {
    const std::string_view name = take_until(path, "/");
    check_name(name, body.path_to(part));
    check_echoed(body, part, name);
  }
}

std::string prefix_of(const Field& body) {
  std::string prefix = body.path_to("x");
  prefix.pop_back();
  return prefix;
}

// An object that is left out reads as an empty one.
Field part_of(const Field& body, std::string_view name) {
  static const Json empty = Json::Object();
  return body.find(name).value_or(Field(empty, body.path_to(name)));
}

Json as_given(const Field& body, std::string_view name) {
  const std::optional<Field> field = body.find(name);
  return field ? field->value() : Json();
}

Json limit_or_null(std::uint64_t limit) { return limit != 0 ? Json(limit) : Json(); }

Json read_retention(const Field& body, stream::Stream& stream) {
  body.allow_only({"max_age", "max_bytes"});
  if (const auto age = body.find("max_age")) {
    stream.max_age =
        std::chrono::ceil<std::chrono::milliseconds>(read_duration(*age, 1ms, kLongestAge));
  }
  if (const auto bytes = body.find("max_bytes")) stream.max_bytes = read_size(*bytes);
  return Json::Object{{"max_age", stream.max_age != 0s ? duration_text(stream.max_age) : Json()},
                      {"max_bytes", limit_or_null(stream.max_bytes)}};
}

// One bound alone moves the other's default out of its way.
Json read_retry(const Field& body, stream::Subscription& subscription) {
  body.allow_only({"min", "max"});
  Duration& least = subscription.least_retry;
  Duration& most = subscription.most_retry;
  const std::optional<Field> min = body.find("min");
  const std::optional<Field> max = body.find("max");
  if (min) least = read_duration(*min, 0s, 24h);
  most = max ? read_duration(*max, 0s, 24h) : std::max(least, most);
  if (min && max && least > most) max->refuse("it is less than min, " + duration_text(least));
  least = std::min(least, most);
  return Json::Object{{"min", duration_text(least)}, {"max", duration_text(most)}};
}

Json read_dead_letter(const std::optional<Field>& body, stream::Subscription& subscription) {
  if (!body) return {};
  body->allow_only({"topic", "max_attempts"});
  stream::Subscription::DeadLetterPolicy rule{read_dead_letter_topic(body->at("topic"))};
  if (const auto attempts = body->find("max_attempts"))
    rule.max_attempts = static_cast<std::uint32_t>(attempts->number(1, kMostAttempts));
  subscription.dead_letter = rule;
  return Json::Object{{"topic", as_given(*body, "topic")}, {"max_attempts", rule.max_attempts}};
}

template <typename Read>
auto read_section(const Field& rules, const char* name, std::size_t most, Read read) {
  const Field section = part_of(rules, name);
  if (section.members().size() > most) section.refuse(fmt::format("there are over {}", most));
  std::vector<decltype(read({}, section))> drafts;
  for (const Json::Member& member : section.members())
    drafts.push_back(read(member.name, section.member(member)));
  return drafts;
}

}  // namespace

std::string StreamPosition::text() const {
  return kind == Kind::time ? time_text(time) : kind == Kind::latest ? "latest" : "earliest";
}

StreamPosition read_position(const Field& field) {
  const std::string& text = field.text();
  if (text == "earliest") return {StreamPosition::Kind::earliest};
  if (text == "latest") return {StreamPosition::Kind::latest};
  const std::optional<WallTime> time = parse_time(text);
  if (!time) {
    field.refuse(in_quotes(text) +
                 " is not earliest, latest or a time with its zone, such as 2030-01-31T08:00:00Z");
  }
  return {StreamPosition::Kind::time, *time};
}

NamespaceDraft read_space(const std::string& path, const Field& body) {
  body.allow_only({"name", "max_bytes", "max_streams", "stream_count", "stored_bytes"});
  check_path(path, body, {"name"});
  NamespaceDraft draft{.field = prefix_of(body)};
  if (const auto bytes = body.find("max_bytes")) draft.max_bytes = read_size(*bytes);
  if (const auto streams = body.find("max_streams")) streams->number(0, kMostStreams);
  draft.definition = {path,
                      {{"max_bytes", limit_or_null(draft.max_bytes)},
                       {"max_streams", as_given(body, "max_streams")}}};
  return draft;
}

namespace {

// Nothing if it only repeats the default that a GET has shown.
std::optional<Field> chosen_in(const Field& body, const char* name) {
  std::optional<Field> given = body.find(name);
  const std::optional<Field> defaults = body.find("defaults");
  const std::optional<Field> usual = defaults ? defaults->find(name) : std::nullopt;
  return given && usual && given->value().dump() == usual->value().dump() ? std::nullopt : given;
}

// They are left out unless they are given, since their defaults follow the number of nodes.
void read_replication(const Field& body, StreamDraft& draft) {
  constexpr std::uint32_t kMostReplicas = 9;
  stream::Stream& stream = draft.stream;
  if (const auto replicas = chosen_in(body, "replicas")) {
    stream.replicas = static_cast<std::uint32_t>(replicas->number(1, kMostReplicas));
    draft.definition.fields.push_back({"replicas", stream.replicas});
  }
  if (const auto least = chosen_in(body, "min_in_sync")) {
    stream.min_in_sync =
        static_cast<std::uint32_t>(least->number(1, stream.replicas != 0 ? stream.replicas : 3));
    draft.definition.fields.push_back({"min_in_sync", stream.min_in_sync});
  }
}

}  // namespace

StreamDraft read_stream(const std::string& path, const Field& body) {
  body.allow_only({"namespace", "name", "topics", "partitions", "routing", "key", "retention",
                   "replicas", "min_in_sync", "defaults", "stored_messages", "stored_bytes",
                   "subscription_count", "partition_status"});
  check_path(path, body, {"namespace", "name"});
  StreamDraft draft{.field = prefix_of(body)};
  stream::Stream& stream = draft.stream;
  stream.space = parent_of(path);
  stream.name = last_name_of(path);
  const Json own_topics = Json::Array{path + "/#", '/' + path + "/#"};
  const Field topics = body.find("topics").value_or(Field(own_topics));
  stream.topics = read_stream_topics(topics);
  if (const auto count = body.find("partitions"))
    draft.partitions = static_cast<std::uint32_t>(count->number(1, stream::kMostPartitions));
  if (const auto routing = body.find("routing"))
    stream.routing = static_cast<stream::Routing>(routing->choice(kRoutingNames));
  if (const auto key = body.find("key")) stream.key = read_key(*key);
  draft.definition = {path,
                      {{"topics", topics.value()},
                       {"partitions", draft.partitions},
                       {"routing", kRoutingNames[static_cast<std::size_t>(stream.routing)]},
                       {"key", as_given(body, "key")},
                       {"retention", read_retention(part_of(body, "retention"), stream)}}};
  read_replication(body, draft);
  return draft;
}

SubscriptionDraft read_subscription(const std::string& path, const Field& body) {
  body.allow_only({"namespace",    "stream",        "name",      "type",
                   "start",        "topics",        "filter",    "ack_deadline",
                   "retry",        "dead_letter",   "backlog",   "oldest_unacknowledged_age",
                   "consumers",    "dead",          "delivered", "acknowledged",
                   "redeliveries", "dead_lettered", "lost",      "placement",
                   "dead_bytes",   "exhausted"});
  check_path(path, body, {"namespace", "stream", "name"});
  SubscriptionDraft draft{.field = prefix_of(body)};
  stream::Subscription& subscription = draft.subscription;
  subscription.name = last_name_of(path);
  if (const auto type = body.find("type"))
    subscription.type = static_cast<stream::SubscriptionType>(type->choice(kTypeNames));
  if (const auto start = body.find("start")) draft.start = read_position(*start);
  const Json no_topics = Json::Array();
  const Field topics = body.find("topics").value_or(Field(no_topics));
  subscription.topics = read_topics(topics);
  if (const auto filter = body.find("filter")) subscription.filter = read_attribute_filter(*filter);
  if (const auto deadline = body.find("ack_deadline"))
    subscription.ack_deadline = read_duration(*deadline, 1ms, 24h);
  draft.definition = {path,
                      {{"type", kTypeNames[static_cast<std::size_t>(subscription.type)]},
                       {"topics", topics.value()},
                       {"filter", as_given(body, "filter")},
                       {"ack_deadline", duration_text(subscription.ack_deadline)},
                       {"retry", read_retry(part_of(body, "retry"), subscription)},
                       {"dead_letter", read_dead_letter(body.find("dead_letter"), subscription)}}};
  return draft;
}

StreamsDocument read_streams(const Json& rules) {
  const Field body(rules);
  return {read_section(body, "namespaces", kMostNamespaces, read_space),
          read_section(body, "streams", kMostStreams, read_stream),
          read_section(body, "subscriptions", kMostSubscriptionsInAll, read_subscription)};
}

std::string_view parent_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view last_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace switchyard
