// The routes that show live traffic: the tree of topics, and watches.
#include <fmt/core.h>

#include "control/common/encodings.h"
#include "control/common/text.h"
#include "control/rest/messages.h"
#include "control/rest/route.h"

namespace switchyard {
namespace {

HttpAnswer list_branches(const Call& call) {
  const std::optional<std::string> under = call.query.find("under");
  const std::string prefix = under ? *under + '/' : "";
  if (under) check_topic(prefix, SIZE_MAX, "under");
  const std::string start = call.query.find("prefix").value_or("");
  if (start.find('/') != Bytes::npos)
    throw Refusal(Status::invalid, "it is the start of one level, so it has no slash", "prefix");
  const auto describe = [&](const std::pair<std::string, Branch>& entry) {
    const auto& [level, branch] = entry;
    return Json::Object{{"level", level},
                        {"topic", prefix + level},
                        {"has_children", branch.has_children},
                        {"rate", describe_rate(branch.rate)},
                        {"retained", branch.is_retained},
                        {"last", branch.last ? Json(describe_excerpt(*branch.last)) : Json()}};
  };
  return list_answer(
      from_shards(call.services.broker.traffic_admin().branches(prefix, start, call.slice())),
      describe);
}

Refusal no_watch(const Call& call) {
  return {Status::not_found, fmt::format("there is no watch {}; one ends {} after it was last read",
                                         in_quotes(call.subject), duration_text(kWatchLife))};
}

TrafficAdmin::WatchId watch_id(const Call& call) {
  const auto id = parse_number<TrafficAdmin::WatchId>(call.subject, 16);
  if (!id) throw no_watch(call);
  return *id;
}

HttpAnswer open_watch(const Call& call) {
  const Field body(call.body);
  body.allow_only({"filter"});
  const matcher::Filter filter = read_filter(body.at("filter").text());
  const auto id = from_shards(call.services.broker.traffic_admin().open_watch(filter.key()));
  if (!id) {
    throw Refusal(Status::conflict, fmt::format("there are {} watches already; end one, or wait {}",
                                                kMostWatches, duration_text(kWatchLife)));
  }
  return json_answer(Json::Object{{"id", fmt::format("{:016x}", *id)}});
}

HttpAnswer read_watch(const Call& call) {
  const auto watched = from_shards(call.services.broker.traffic_admin().fetch(watch_id(call)));
  if (!watched) throw no_watch(call);
  Json::Array messages;
  for (const Watched::Copy& copy : watched->messages) {
    Json::Object message = describe_excerpt(copy.payload);
    message.insert(message.begin(), {"topic", copy.topic});
    message.push_back({"qos", static_cast<int>(copy.qos)});
    message.push_back({"retain", copy.retain});
    messages.emplace_back(std::move(message));
  }
  return json_answer(Json::Object{{"messages", std::move(messages)}, {"missed", watched->missed}});
}

HttpAnswer close_watch(const Call& call) {
  if (!from_shards(call.services.broker.traffic_admin().close_watch(watch_id(call))))
    throw no_watch(call);
  return {Status::no_content};
}

}  // namespace

std::vector<ApiRoute> traffic_routes() {
  // clang-format off
  return {
      {"GET", "/v1/topics", Role::read, scope::kHere,
       "One level of the tree of live and retained topics", list_branches, "Branch[]",
       {"under", "prefix"}},
      {"POST", "/v1/watches", Role::read, scope::kHere,
       "Begin to keep copies of the messages that match", open_watch, "Watch", {}, "NewWatch",
       128 * kKiB},
      {"GET", "/v1/watches/{watch}", Role::read, scope::kHere,
       "Take the copies that came since the last time", read_watch, "Watched"},
      {"DELETE", "/v1/watches/{watch}", Role::read, scope::kHere, "End a watch", close_watch},
  };
  // clang-format on
}

}  // namespace switchyard
