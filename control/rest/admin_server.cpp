#include "control/rest/admin_server.h"

#include <fcntl.h>
#include <httplib.h>
#include <openssl/crypto.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "control/rest/metrics.h"

namespace switchyard {
namespace {

using httplib::Request;
using httplib::Response;

constexpr std::size_t kThreads = 8;
constexpr std::size_t kLargestBody = 64 * kKiB;

// RFC 9457
void answer_problem(Response& response, int status, const char* title, const char* detail) {
  response.status = status;
  const nlohmann::json problem = {{"title", title}, {"status", status}, {"detail", detail}};
  response.set_content(problem.dump() + "\n", "application/problem+json");
}

bool has_token(const Request& request, const std::string& token) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string given = request.get_header_value("Authorization");
  return given.size() == kScheme.size() + token.size() &&
         strncasecmp(given.data(), kScheme.data(), kScheme.size()) == 0 &&
         CRYPTO_memcmp(given.data() + kScheme.size(), token.data(), token.size()) == 0;
}

nlohmann::json status_of(Broker& broker) {
  nlohmann::json shards = nlohmann::json::array();
  for (std::size_t shard = 0; shard < broker.shards(); ++shard) {
    const Stats& stats = broker.stats(shard);
    shards.push_back(
        {{"shard", shard},
         {"cpu_seconds", std::chrono::duration<double>(broker.cpu_time(shard)).count()},
         {"clients", stats[Stat::clients_connected].get()},
         {"memory_bytes", stats[Stat::memory_bytes].get()}});
  }
  return {{"version", broker.version()}, {"io", broker.backend_name()}, {"shards", shards}};
}

}  // namespace

// It takes over a socket that is listening already. The library's own would set SO_REUSEPORT, which
// hides a port in use, and has a backlog of five.
class AdminServer::Http : public httplib::Server {
 public:
  explicit Http(Descriptor socket) {
    fcntl(socket.get(), F_SETFL, 0);
    svr_sock_ = socket.release();
    new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
    set_payload_max_length(kLargestBody);
    // An idle connection keeps a thread, and delays a stop, for this long.
    set_keep_alive_timeout(1);
    set_read_timeout(2);
  }

  void finish() {
    if (const int socket = svr_sock_.exchange(INVALID_SOCKET); socket != INVALID_SOCKET) {
      const Descriptor closing(socket);
      shutdown(socket, SHUT_RDWR);
      if (thread.joinable()) thread.join();
    }
  }

  std::jthread thread;
};

AdminServer::AdminServer(io::ListeningSocket socket)
    : bound_(socket.bound), http_(std::make_unique<Http>(std::move(socket.descriptor))) {}

AdminServer::~AdminServer() { stop(); }

Result<std::unique_ptr<AdminServer>> AdminServer::listen(const io::Endpoint& endpoint) {
  Result<io::ListeningSocket> socket = io::listen_on(endpoint);
  if (!socket) return Error{socket.error().message + " (the admin port: see --admin)"};
  return std::unique_ptr<AdminServer>(new AdminServer(std::move(*socket)));
}

void AdminServer::serve(Broker& broker, std::string token) {
  using Outcome = httplib::Server::HandlerResponse;
  http_->set_pre_routing_handler(
      [token = std::move(token)](const Request& request, Response& response) {
        if (!request.path.starts_with("/v1") || has_token(request, token))
          return Outcome::Unhandled;
        response.set_header("WWW-Authenticate", "Bearer");
        answer_problem(response, 401, "Unauthorized",
                       "send Authorization: Bearer TOKEN, with admin.token from the data folder");
        return Outcome::Handled;
      });
  http_->set_error_handler([](const Request&, Response& response) {
    if (response.status == 404)
      answer_problem(response, 404, "Not Found",
                     "the routes are /healthz, /metrics and /v1/status");
  });

  http_->Get("/healthz", [&broker](const Request&, Response& response) {
    const bool stopping = broker.is_stopping();
    response.status = stopping ? 503 : 200;
    response.set_content(nlohmann::json{{"status", stopping ? "stopping" : "ok"}}.dump() + "\n",
                         "application/json");
  });
  http_->Get("/metrics", [&broker](const Request&, Response& response) {
    response.set_content(render_metrics(broker), "text/plain; version=0.0.4; charset=utf-8");
  });
  http_->Get("/v1/status", [&broker](const Request&, Response& response) {
    response.set_content(status_of(broker).dump() + "\n", "application/json");
  });
  http_->thread = std::jthread([this] { http_->listen_after_bind(); });
}

void AdminServer::stop() { http_->finish(); }

}  // namespace switchyard
