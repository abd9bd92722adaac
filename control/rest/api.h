// Answers the admin port's requests: checks the token, finds the route and runs it. Any thread.
#pragma once

#include "control/net/body_budget.h"
#include "control/net/http_exchange.h"
#include "control/net/request_queue.h"
#include "control/rest/route.h"

namespace switchyard {

class Api {
 public:
  explicit Api(Services services) : services_(std::move(services)) {}

  net::HttpHandlers http_handlers();
  // A request that another node has forwarded.
  Json answer_node(const Field& forwarded);

 private:
  using Exchange = std::shared_ptr<net::HttpExchange>;

  void begin(const Exchange& exchange);
  void enqueue(const Exchange& exchange, const ApiRoute& route, Call call, std::string body);
  void complete(const Exchange& exchange, net::RequestQueue& queue, std::size_t body_bytes,
                HttpAnswer answer);
  void respond(const Exchange& exchange, HttpAnswer answer);
  HttpAnswer run(const ApiRoute& route, Call call, std::string body) const;
  HttpAnswer answer_open(std::string_view method, std::string_view path);
  Token authenticate(std::string_view authorization) const;

  const Services services_;
  RequestCounts requests_{};
  net::BodyBudget bodies_;
  // Apart, so that an operator can still find and disconnect the subscriber that holds publishes.
  net::RequestQueue publishes_{most_queued_requests(), "publishes"};
  net::RequestQueue other_requests_{most_queued_requests(), "requests"};
};

}  // namespace switchyard
