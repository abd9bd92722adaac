#include "control/rest/route.h"

#include <fmt/core.h>

#include <charconv>
#include <ctime>

#include "control/rules/encodings.h"

namespace switchyard {

Slice Call::slice() const {
  Slice slice;
  if (const std::optional<std::string> limit = query.find("limit")) {
    const char* const end = limit->data() + limit->size();
    slice.limit = 0;
    if (std::from_chars(limit->data(), end, slice.limit).ptr != end || slice.limit == 0 ||
        slice.limit > kLongestPage) {
      throw Refusal(Status::invalid,
                    fmt::format("it must be a whole number from 1 to {}", kLongestPage), "limit");
    }
  }
  std::optional<std::string> cursor = from_hex(query.find("cursor").value_or(""));
  if (!cursor) throw Refusal(Status::invalid, "it must be the next of an earlier page", "cursor");
  slice.cursor = std::move(*cursor);
  return slice;
}

void Call::audit(const char* action, const std::string& target, const std::string& detail) const {
  const Result<> saved = services.store.commit(
      {}, {.actor = actor, .action = action, .subject = target, .detail = detail});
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

const std::vector<ApiRoute>& all_routes() {
  static const std::vector<ApiRoute> routes = [] {
    std::vector<ApiRoute> joined;
    for (const auto part :
         {node_routes, client_routes, message_routes, rule_routes, audit_routes}) {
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

std::string time_text(WallTime time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t seconds = whole.time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  char text[64] = "";
  std::strftime(text, sizeof text, "%FT%T", &parts);
  return fmt::format("{}.{:03}Z", text, (time - whole).count());
}

}  // namespace switchyard
