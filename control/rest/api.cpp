#include "control/rest/api.h"

#include <fmt/format.h>
#include <strings.h>

#include <future>

#include "control/cluster/cluster.h"
#include "control/common/encodings.h"
#include "control/console/files.h"
#include "control/rest/cluster_routing.h"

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

// What `step` gives, or the problem that it throws.
template <typename Step>
auto or_problem(Step&& step) -> decltype(step()) {
  try {
    return step();
  } catch (const Refusal& refusal) {
    return problem_answer(refusal);
  } catch (const std::exception& failure) {
    return problem_answer({Status::failed, failure.what()});
  }
}

HttpAnswer problem_of(const net::HttpError& error) {
  return problem_answer({static_cast<Status>(error.status), error.detail});
}

net::HttpResponse to_response(HttpAnswer answer) {
  if (!answer.content_type.empty())
    answer.headers.emplace_back("Content-Type", answer.content_type);
  answer.headers.emplace_back("Cache-Control",
                              answer.is_immutable ? "max-age=31536000, immutable" : "no-store");
  answer.headers.emplace_back("X-Content-Type-Options", "nosniff");
  return {static_cast<int>(answer.status), std::move(answer.body), std::move(answer.headers)};
}

// Finds the route, and gives `start` it and the call, which still lacks its body.
template <typename Start>
auto dispatch(const Services& services, std::string_view method, const std::string& target,
              const Token& token, Start start) -> std::invoke_result_t<Start, ApiRoute, Call> {
  const std::vector<std::string> segments = parse_path(target);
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
    Call call{services, token.name, std::move(*subject), Query(target), {}, token.role, target};
    call.query.allow_only(route.all_parameters());
    return start(route, std::move(call));
  }
  if (!other_methods.empty()) return refuse_method(other_methods);
  throw Refusal(Status::not_found, "there is no such route; /v1/openapi.json lists them");
}

}  // namespace

net::HttpHandlers Api::http_handlers() {
  return {std::bind_front(&Api::begin, this),
          [](const net::HttpError& error) { return to_response(problem_of(error)); }};
}

// The body is read only once the token and the route are known to be good.
void Api::begin(const Exchange& exchange) {
  const auto start = [&](const ApiRoute& route, const Call& call) -> std::optional<HttpAnswer> {
    const auto take_body = [this, exchange, &route, call](net::HttpBody body) {
      if (body.error) return respond(exchange, problem_of(*body.error));
      enqueue(exchange, route, call, std::move(body.text));
    };
    route.body.empty() ? take_body({}) : exchange->read_body(route.largest_body, take_body);
    return {};
  };
  std::optional<HttpAnswer> at_once = or_problem([&]() -> std::optional<HttpAnswer> {
    const net::HttpHead& head = exchange->head();
    const std::string_view method = head.method == "HEAD" ? "GET" : head.method.c_str();
    const std::string_view path = Bytes(head.target).substr(0, head.target.find('?'));
    if (!path.starts_with("/v1")) return answer_open(method, path);
    return dispatch(services_, method, head.target, authenticate(head.authorization), start);
  });
  if (at_once) respond(exchange, std::move(*at_once));
}

void Api::enqueue(const Exchange& exchange, const ApiRoute& route, Call call, std::string body) {
  net::RequestQueue& queue = route.path == "/v1/publish" ? publishes_ : other_requests_;
  const std::size_t size = body.size();
  exchange->defer();
  const Result<> queued =
      queue.submit(size, [this, exchange, &route, &queue, size, call = std::move(call),
                          body = std::move(body)]() mutable {
        complete(exchange, queue, size, or_problem([&] {
                   const net::BodyBudget::Share share(bodies_, size);
                   return run(route, std::move(call), std::move(body));
                 }));
      });
  if (!queued) respond(exchange, problem_answer({Status::unavailable, queued.error().message}));
}

void Api::complete(const Exchange& exchange, net::RequestQueue& queue, std::size_t body_bytes,
                   HttpAnswer answer) {
  if (!answer.deferred) {
    queue.finish();
    return respond(exchange, std::move(answer));
  }
  queue.suspend(body_bytes);
  answer.deferred([this, exchange, &queue, body_bytes](HttpAnswer::Producer produce) {
    queue.resume(body_bytes, [this, exchange, &queue, body_bytes, produce = std::move(produce)] {
      complete(exchange, queue, body_bytes, or_problem(produce));
    });
  });
}

void Api::respond(const Exchange& exchange, HttpAnswer answer) {
  requests_[static_cast<std::size_t>(answer.status) / 100].fetch_add(1, std::memory_order_relaxed);
  exchange->respond(to_response(std::move(answer)));
}

HttpAnswer Api::run(const ApiRoute& route, Call call, std::string body) const {
  if (!route.body.empty()) call.body = Json::parse(std::string(std::move(body)));
  return services_.cluster != nullptr ? run_in_cluster(route, call) : route.handle(call);
}

// The node that forwarded the request has checked its token, and holds its place in a queue and in
// the budget. It takes none here, since two nodes must not wait for each other.
Json Api::answer_node(const Field& forwarded) {
  const Token token{forwarded.at("actor").text(),
                    static_cast<Role>(forwarded.at("role").choice(kRoleNames))};
  const std::string& method = forwarded.at("method").text();
  const std::string& target = forwarded.at("target").text();
  const std::string& body = forwarded.at("body").text();
  const auto start = [&](const ApiRoute& route, Call call) {
    call.is_forwarded = true;
    HttpAnswer answer = run(route, std::move(call), body);
    if (!answer.deferred) return answer;
    const auto resumed = std::make_shared<std::promise<HttpAnswer::Producer>>();
    std::future<HttpAnswer::Producer> producer = resumed->get_future();
    answer.deferred(
        [resumed](HttpAnswer::Producer produce) { resumed->set_value(std::move(produce)); });
    return producer.get()();
  };
  const HttpAnswer answer =
      or_problem([&] { return dispatch(services_, method, target, token, start); });
  return Json::Object{{"status", static_cast<int>(answer.status)},
                      {"content_type", answer.content_type},
                      {"body", answer.body}};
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
