// One connection to the HTTP server, plain or TLS: it reads requests and writes responses, each
// within a deadline. Private to this folder. The I/O thread, except for HttpExchange's methods.
#pragma once

// One of Beast 1.74's assertions fails on a valid empty chunked body that comes a byte at a time.
#define BOOST_DISABLE_ASSERTS
// Asio's fences only repeat what its mutexes do, and ThreadSanitizer has no model of them.
#define BOOST_ASIO_DISABLE_FENCED_BLOCK
#define BOOST_BEAST_USE_STD_STRING_VIEW

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "control/net/http_server.h"
#include "control/net/thread_pool.h"

namespace switchyard::net {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using ErrorCode = boost::system::error_code;

// What a connection needs of its server.
struct ServerState {
  virtual ~ServerState() = default;
  virtual bool is_full() const = 0;
  // A connection has closed, has stopped being active, or waits to be.
  virtual void review() = 0;

  asio::io_context io{1};
  HttpHandlers handlers;
  std::optional<ThreadPool> workers;
  bool is_stopping = false;
};

class HttpConnection final : public HttpExchange,
                             public std::enable_shared_from_this<HttpConnection> {
 public:
  enum class Phase : std::uint8_t {
    transferring,  // Active, and waiting for its peer.
    handling,      // Active, and waiting for a handler.
    deferred,
    idle,    // Kept alive.
    queued,  // Its next request has begun, and it waits to be active.
    closed,
  };

  explicit HttpConnection(ServerState& server) : server_(server) {}

  void open(Descriptor socket, const ServerCertificate& certificate);
  void read_head();
  // The server is stopping.
  void wind_down();
  void close();

  Phase phase() const { return phase_; }
  bool is_active() const { return phase_ <= Phase::handling; }
  // When its phase began. While it is transferring: since when its peer has been behind.
  Instant since();

  const HttpHead& head() const override { return head_; }
  void read_body(std::size_t limit, std::function<void(HttpBody)> then) override;
  void defer() override;
  void respond(HttpResponse response) override;

 private:
  using Step = void (HttpConnection::*)();

  void enter(Phase phase, std::optional<Duration> time_limit = {});
  void set_deadline(Duration time);
  void after_transfer(ErrorCode error, std::size_t bytes, Step next);
  void receive(Step next);
  void send(std::string head, std::string body, Step next);
  void send_rest();

  void parse_head();
  std::optional<HttpError> check_head(Bytes text);
  void parse_body();
  void hand_over_body(std::optional<HttpError> error);
  void write_response(HttpResponse response, bool keeps_alive);
  void await_request();
  void linger();
  void discard_input();

  ServerState& server_;
  asio::ip::tcp::socket socket_{server_.io};
  std::optional<asio::ssl::stream<asio::ip::tcp::socket&>> tls_;
  asio::steady_timer deadline_{server_.io};
  Phase phase_ = Phase::transferring;
  Instant since_;

  boost::beast::flat_static_buffer<32 * kKiB> input_;  // A head must fit.
  std::optional<http::request_parser<http::string_body>> parser_;
  HttpHead head_;
  std::size_t body_limit_ = 0;
  std::function<void(HttpBody)> take_body_;  // Set while a body is being read.
  bool is_body_late_ = false;

  std::array<std::string, 2> output_;
  std::array<asio::const_buffer, 2> unsent_;
  Step after_send_ = nullptr;
};

}  // namespace switchyard::net
