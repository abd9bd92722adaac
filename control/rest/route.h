// What a route under /v1 is, and what its handler gets. The server and openapi.json are both made
// from the routes, so they cannot differ. Handlers run on any of the server's threads, and throw a
// Refusal.
#pragma once

#include "control/rest/http.h"
#include "control/rest/target.h"
#include "control/rules/login_checker.h"
#include "control/rules/registry.h"
#include "control/rules/tokens.h"
#include "dataplane/api/broker.h"

namespace switchyard {

struct Services {
  Broker& broker;
  Store& store;
  Registry& registry;
  Tokens& tokens;
  const LoginChecker& logins;
  Instant started = SteadyClock().now();
};

struct Call {
  const Services& services;
  std::string actor;    // The token's name.
  std::string subject;  // What stood for the path's {name} or {id}.
  Query query;
  Json body;

  Controls& controls() const { return services.broker.controls(); }
  // From ?limit= and ?cursor=.
  Slice slice() const;
  // For a change that the store does not otherwise see.
  void audit(const char* action, const std::string& target, const std::string& detail) const;
};

struct ApiRoute {
  std::string_view method;
  std::string_view path;  // With at most one {placeholder}.
  Role needs;
  std::string_view summary;
  HttpAnswer (*handle)(const Call& call);
  // Names in openapi.json's components.
  std::string_view answer;  // Empty: 204. It ends in [] for a list, which takes a limit and cursor.
  std::vector<std::string_view> parameters;
  std::string_view body;  // Empty: it takes none.
  std::size_t largest_body = 64 * kKiB;

  bool is_list() const { return answer.ends_with("[]"); }
  std::vector<std::string_view> all_parameters() const;
};

inline constexpr std::size_t kLongestPage = 10'000;

const std::vector<ApiRoute>& all_routes();
std::vector<ApiRoute> node_routes();
std::vector<ApiRoute> client_routes();
std::vector<ApiRoute> message_routes();
std::vector<ApiRoute> rule_routes();
std::vector<ApiRoute> audit_routes();

// What the shards answered. They fail only when the broker is stopping.
template <typename T>
T from_shards(Result<T> result) {
  return or_refuse(std::move(result), Status::unavailable);
}

HttpAnswer page_answer(Json::Array items, const std::optional<std::string>& next);

template <typename Item, typename Describe>
HttpAnswer list_answer(const Listing<Item>& listing, Describe describe_item) {
  Json::Array items;
  for (const Item& item : listing.items) items.emplace_back(describe_item(item));
  return page_answer(std::move(items), listing.next);
}

// RFC 3339, in UTC.
std::string time_text(WallTime time);

}  // namespace switchyard
