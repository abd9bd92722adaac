#include "control/rest/api.h"

#include <fmt/format.h>
#include <strings.h>

#include "control/common/encodings.h"
#include "control/console/files.h"
#include "control/rest/passing.h"
#include "control/rest/reach.h"

namespace switchyard {
namespace {

// What stands for the placeholders, which is empty when the route has none.
std::optional<std::string> match(const ApiRoute& route, const std::vector<std::string>& segments) {
  const std::vector<std::string> pattern = parse_path(route.path);
  if (pattern.size() != segments.size()) return std::nullopt;
  std::string subject;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at].starts_with('{') && !segments[at].empty()) {
      subject.append(subject.empty() ? "" : "/").append(segments[at]);
    } else if (pattern[at] != segments[at]) {
      return std::nullopt;
    }
  }
  return subject;
}

HttpAnswer refuse_method(const std::vector<std::string_view>& methods) {
  const std::string allowed = fmt::format("{}", fmt::join(methods, ", "));
  HttpAnswer answer = problem_answer({Status::wrong_method, "this route takes " + allowed});
  answer.headers.emplace_back("Allow", allowed);
  return answer;
}

// The console's files hold no secret, and a browser brings no token to a link.
HttpAnswer answer_console(std::string_view method, std::string_view path) {
  if (path == "/" && !console::is_built()) {
    throw Refusal(Status::not_found,
                  "this broker was built with -DSWITCHYARD_CONSOLE=OFF, so it has no console");
  }
  const std::optional<console::File> file = console::find_file(path);
  if (!file)
    throw Refusal(Status::not_found, "the routes are /, /healthz, /metrics and those under /v1");
  if (method != "GET") return refuse_method({"GET"});
  HttpAnswer answer{Status::ok, std::string(file->media_type), std::string(file->bytes)};
  answer.headers.emplace_back("Content-Security-Policy", console::kContentSecurityPolicy);
  answer.headers.emplace_back("Referrer-Policy", "no-referrer");
  answer.is_immutable = file->is_immutable;
  return answer;
}

// The two queues share the descriptors that clients leave.
std::size_t length_of_a_queue() {
  return std::max(Broker::descriptors_for_requests() / 2, RequestQueue::kMostAtWork);
}

}  // namespace

Api::Api(const Services& services)
    : services_(services),
      publishes_(length_of_a_queue(), "publishes"),
      other_requests_(length_of_a_queue(), "requests") {}

HttpAnswer Api::answer(const HttpRequest& request) {
  HttpAnswer answer = try_to_answer(request, nullptr);
  requests_[static_cast<std::size_t>(answer.status) / 100].fetch_add(1, std::memory_order_relaxed);
  return answer;
}

Json Api::answer_node(const Field& passed) {
  const auto [request, token] = read_passed(passed);
  return describe_passed(try_to_answer(request, &token));
}

HttpAnswer Api::try_to_answer(const HttpRequest& request, const Token* vouched_for) {
  try {
    return dispatch(request, vouched_for);
  } catch (const Refusal& refusal) {
    return problem_answer(refusal);
  } catch (const std::exception& failure) {
    return problem_answer({Status::failed, failure.what()});
  }
}

HttpAnswer Api::dispatch(const HttpRequest& request, const Token* vouched_for) {
  const std::string_view method = request.method == "HEAD" ? "GET" : request.method.c_str();
  const std::string_view path = Bytes(request.target).substr(0, request.target.find('?'));
  if (!path.starts_with("/v1")) return answer_open(method, path);

  const Token token = vouched_for != nullptr ? *vouched_for : authenticate(request.authorization);
  const std::vector<std::string> segments = parse_path(path);
  std::vector<std::string_view> other_methods;
  for (const ApiRoute& route : all_routes()) {
    std::optional<std::string> subject = match(route, segments);
    if (!subject) continue;
    if (route.method != method) {
      other_methods.push_back(route.method);
      continue;
    }
    if (token.role < route.needs)
      throw Refusal(Status::forbidden, "the token " + in_quotes(token.name) + " may only read");
    // Both outlast the parsed body.
    std::optional<RequestQueue::Turn> turn;
    std::optional<BodyBudget::Share> share;
    Call call{services_, token.name, std::move(*subject), Query(request.target),
              {},        token.role, request.target,      vouched_for != nullptr};
    call.query.allow_only(route.all_parameters());
    std::string text = route.body.empty() ? "" : request.read_body(route.largest_body);
    // The node that passed it on holds both, and two nodes must not wait for each other.
    if (vouched_for == nullptr) {
      turn.emplace(route.path == "/v1/publish" ? publishes_ : other_requests_, text.size(),
                   request.leave_seat);
      share.emplace(bodies_, text.size());
    }
    if (!route.body.empty()) call.body = Json::parse(std::string(std::move(text)));
    return services_.cluster != nullptr ? run_in_cluster(route, call) : route.handle(call);
  }
  if (!other_methods.empty()) return refuse_method(other_methods);
  throw Refusal(Status::not_found, "there is no such route; /v1/openapi.json lists them");
}

HttpAnswer Api::answer_open(std::string_view method, std::string_view path) {
  if (path != "/healthz" && path != "/metrics") return answer_console(method, path);
  if (method != "GET") return refuse_method({"GET"});
  if (path == "/metrics") {
    return {Status::ok, "text/plain; version=0.0.4; charset=utf-8",
            render_metrics(services_, requests_)};
  }
  const bool stopping = services_.broker.is_stopping();
  const log::Health health = services_.broker.storage_health();
  Json::Object body{{"status", stopping ? "stopping" : health_name(health)}};
  if (services_.cluster != nullptr) services_.cluster->describe_health(body);
  return json_answer(std::move(body),
                     stopping || health != log::Health::well ? Status::unavailable : Status::ok);
}

Token Api::authenticate(std::string_view authorization) const {
  constexpr std::string_view kScheme = "Bearer ";
  if (authorization.size() > kScheme.size() &&
      strncasecmp(authorization.data(), kScheme.data(), kScheme.size()) == 0) {
    if (auto token = services_.tokens.identify(authorization.substr(kScheme.size())))
      return std::move(*token);
  }
  throw Refusal(Status::unauthorized,
                "the token is missing or wrong; send Authorization: Bearer TOKEN, such as "
                "admin.token from the data folder");
}

}  // namespace switchyard
