#include "control/rest/route.h"

#include <fmt/core.h>

#include "control/common/encodings.h"
#include "control/config/values.h"
#include "control/net/request_queue.h"

namespace switchyard {

Slice Call::slice() const {
  Slice slice;
  slice.limit = number("limit", 1, kLongestPage).value_or(slice.limit);
  std::optional<std::string> cursor = from_hex(query.find("cursor").value_or(""));
  if (!cursor) throw bad_cursor();
  slice.cursor = std::move(*cursor);
  return slice;
}

std::optional<std::uint64_t> Call::numeric_cursor() const {
  const std::string cursor = slice().cursor;
  if (cursor.empty()) return std::nullopt;
  Result<std::uint64_t> parsed = parse_count(cursor, 0, UINT64_MAX);
  if (!parsed) throw bad_cursor();
  return *parsed;
}

std::optional<std::uint64_t> Call::number(const std::string& name, std::uint64_t least,
                                          std::uint64_t most) const {
  const std::optional<std::string> text = query.find(name);
  if (!text) return std::nullopt;
  Result<std::uint64_t> parsed = parse_count(*text, least, most);
  if (!parsed) {
    throw Refusal(Status::invalid,
                  fmt::format("it must be a whole number from {} to {}", least, most), name);
  }
  return *parsed;
}

std::uint32_t Call::partition_of(const stream::Stream& stream) const {
  return static_cast<std::uint32_t>(number("partition", 0, stream.partitions() - 1).value_or(0));
}

EventRegistry::ChangeOptions Call::change_options() const {
  return {query.flag("dry_run").value_or(false),
          query.flag("force").value_or(false) ? OnBreak::force : OnBreak::refuse};
}

StreamRegistry::Outcome Call::change_streams(const char* action,
                                             const StreamRegistry::Edit& edit) const {
  return services.streams.change({.actor = actor, .action = action, .subject = subject}, edit);
}

void Call::audit(const char* action, const std::string& what, const std::string& detail) const {
  const Result<> saved = services.store.commit(
      {}, {.actor = actor, .action = action, .subject = what, .detail = detail});
  if (!saved) throw Refusal(Status::failed, "done, but not recorded: " + saved.error().message);
}

std::vector<std::string_view> ApiRoute::all_parameters() const {
  std::vector<std::string_view> names = parameters;
  if (is_list()) {
    names.emplace_back("limit");
    names.emplace_back("cursor");
  }
  return names;
}

// The two queues share the descriptors that clients leave.
std::size_t most_queued_requests() {
  static const std::size_t most =
      std::max(Broker::descriptors_for_requests() / 2, net::RequestQueue::kMostAtWork);
  return most;
}

const std::vector<ApiRoute>& all_routes() {
  static const std::vector<ApiRoute> routes = [] {
    std::vector<ApiRoute> joined;
    for (const auto part :
         {node_routes, cluster_routes, client_routes, message_routes, traffic_routes, rule_routes,
          config_routes, stream_routes, consumer_routes, view_routes, event_routes,
          quarantine_routes, discovery_routes, link_routes, backup_routes, audit_routes}) {
      for (ApiRoute& route : part()) joined.push_back(std::move(route));
    }
    return joined;
  }();
  return routes;
}

HttpAnswer page_answer(Json::Array items, const std::optional<std::string>& next) {
  Json::Object page;
  page.push_back({"items", std::move(items)});
  page.push_back({"next", next ? Json(to_hex(*next)) : Json()});
  return json_answer(std::move(page));
}

}  // namespace switchyard
