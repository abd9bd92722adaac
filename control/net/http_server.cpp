#include "control/net/http_server.h"

#include <list>

#include "control/net/http_connection.h"

namespace switchyard::net {

Result<ServerCertificate> load_admin_certificate(const std::string& certificate,
                                                 const std::string& key) {
  if (certificate.empty() && key.empty()) return ServerCertificate();
  if (certificate.empty() || key.empty())
    return Error{"TLS on the admin port needs both a certificate and a key"};
  Result<ServerCertificate> loaded = framing::TlsContext::for_server({certificate, key});
  if (!loaded) return Error{"admin: " + loaded.error().message};
  return loaded;
}

// Decides which connections are accepted, become active or are evicted. Past the constructor,
// `start` and `stop`, it is for the I/O thread.
class HttpServer::Loop : public ServerState {
 public:
  Loop(Descriptor listener, std::size_t most_open)
      : listener_(io, listener.release()), most_open_(most_open) {}

  void start() {
    await_client();
    thread_ = std::jthread([this, keep_running = asio::make_work_guard(io)]() mutable {
      pthread_setname_np(pthread_self(), "admin-io");
      while (!is_stopping || !connections_.empty()) {
        if (io.run_one_for(kIdleBeforeTrim) != 0) continue;
        trim_thread_heap();
        io.run_one();
      }
      keep_running.reset();
      io.run();
    });
  }

  void stop() {
    asio::post(io, [this] {
      is_stopping = true;
      listener_.close();
      for (const auto& connection : connections_) connection->wind_down();
    });
    thread_ = {};
  }

  bool is_full() const override { return connections_.size() >= most_open_; }

  // Posting it lets a connection that has just become active take its input before it is judged.
  void review() override {
    if (!std::exchange(is_review_posted_, true)) asio::post(io, [this] { admit_one(); });
  }

  ServerCertificate certificate;

 private:
  using Phase = HttpConnection::Phase;

  // A long round trip, so that a burst of sound clients does not evict its own members.
  static constexpr Duration kGrace = std::chrono::milliseconds(250);
  static constexpr Duration kTimeBetweenReviews = std::chrono::milliseconds(5);

  // Clients that must wait do so in the kernel's bounded backlog, where they take no descriptor.
  void await_client() {
    client_waits_since_ = Instant::max();
    listener_.async_wait(asio::posix::descriptor_base::wait_read, [this](ErrorCode) {
      client_waits_since_ = SteadyClock().now();
      review();
    });
  }

  // New clients, and kept connections that have a request, take their turns in the order they came.
  void admit_one() {
    is_review_posted_ = false;
    connections_.remove_if([](const auto& each) { return each->phase() == Phase::closed; });
    HttpConnection* const queued = longest_in({Phase::queued});
    if (is_stopping || (queued == nullptr && client_waits_since_ == Instant::max())) return;
    const bool may_activate =
        std::ranges::count_if(connections_, &HttpConnection::is_active) < std::int64_t{kMostActive};
    if (may_activate && queued != nullptr && (is_full() || queued->since() < client_waits_since_)) {
      queued->read_head();
      return review();
    }
    if (may_activate && !is_full()) {
      if (accept()) return review();
    } else if (HttpConnection* const slowest = may_activate
                                                   ? longest_in({Phase::transferring, Phase::idle})
                                                   : longest_in({Phase::transferring});
               slowest != nullptr && slowest->since() <= SteadyClock().now() - kGrace) {
      return slowest->close();
    }
    timer_.expires_after(kTimeBetweenReviews);
    timer_.async_wait([this](ErrorCode was_reset) {
      if (!was_reset) review();
    });
  }

  // False when descriptors have run out, as a rule.
  bool accept() {
    Descriptor client(accept4(listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client && errno != EAGAIN) return false;
    await_client();
    if (!client) return true;
    connections_.push_back(std::make_shared<HttpConnection>(*this));
    connections_.back()->open(std::move(client), certificate);
    return true;
  }

  HttpConnection* longest_in(std::initializer_list<Phase> phases) const {
    HttpConnection* found = nullptr;
    for (const auto& each : connections_) {
      if (std::ranges::count(phases, each->phase()) == 0) continue;
      if (found == nullptr || each->since() < found->since()) found = each.get();
    }
    return found;
  }

  asio::posix::stream_descriptor listener_;
  const std::size_t most_open_;
  asio::steady_timer timer_{io};
  std::list<std::shared_ptr<HttpConnection>> connections_;
  Instant client_waits_since_ = Instant::max();
  bool is_review_posted_ = false;
  std::jthread thread_;
};

HttpServer::HttpServer(io::ListeningSocket socket, ServerCertificate certificate,
                       std::size_t most_inactive)
    : socket_(std::move(socket)), speaks_tls_(certificate != nullptr),
      loop_(std::make_unique<Loop>(std::move(socket_.descriptor), kMostActive + most_inactive)) {
  loop_->certificate = std::move(certificate);
}

HttpServer::~HttpServer() { stop(); }

void HttpServer::serve(HttpHandlers handlers) {
  loop_->handlers = std::move(handlers);
  loop_->workers.emplace("admin", kMostActive);
  loop_->start();
}

void HttpServer::set_certificate(ServerCertificate certificate) {
  asio::post(loop_->io, [this, fresh = std::move(certificate)] { loop_->certificate = fresh; });
}

void HttpServer::stop() {
  loop_->stop();
  loop_->workers.reset();
}

}  // namespace switchyard::net
