#include "control/net/http_connection.h"

#include <fmt/core.h>
#include <netinet/tcp.h>

#include "control/net/content_coding.h"
#include "dataplane/base/taking.h"

namespace switchyard::net {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLongestLine = 8 * kKiB;
constexpr std::int64_t kLeastBytesASecond = 64 * kKiB;  // A peer that moves fewer falls behind.
constexpr Duration kTimeForHead = 5s;
constexpr Duration kTimeForBody = 120s;
constexpr Duration kTimeForResponse = 120s;
constexpr Duration kTimeToIdle = 75s;  // Longer than the minute of most proxies and scrapers.
constexpr Duration kTimeToLinger = 2s;
constexpr Duration kTimeWhenStopping = 250ms;

// On a new socket, this is when it entered the kernel's backlog.
Instant time_of_last_send(int socket) {
  tcp_info facts{};
  socklen_t size = sizeof facts;
  getsockopt(socket, IPPROTO_TCP, TCP_INFO, &facts, &size);
  return SteadyClock().now() - std::chrono::milliseconds(facts.tcpi_last_data_sent);
}

HttpError too_large(std::size_t limit) {
  return {413, fmt::format("this route takes a body of at most {} KiB", limit / kKiB)};
}

HttpError broken_body() { return {400, "the body is cut short, or wrongly encoded"}; }

}  // namespace

void HttpConnection::open(Descriptor socket, const ServerCertificate& certificate) {
  ErrorCode failure;
  socket_.assign(asio::ip::tcp::v6(), socket.get(), failure);  // The family plays no part.
  if (failure) return close();
  enter(Phase::transferring, kTimeForHead);
  since_ = time_of_last_send(socket.release());
  if (certificate == nullptr) return parse_head();
  SSL_CTX_up_ref(certificate->native());
  asio::ssl::context context(certificate->native());
  tls_.emplace(socket_, context)
      .async_handshake(asio::ssl::stream_base::server,
                       [self = shared_from_this()](ErrorCode error) {
                         self->since_ = SteadyClock().now();
                         error ? self->close() : self->parse_head();
                       });
}

// In a TLS handshake, the peer's turn begins each time this side has sent its part.
Instant HttpConnection::since() {
  const bool shakes_hands = tls_ && SSL_is_init_finished(tls_->native_handle()) == 0;
  return shakes_hands ? time_of_last_send(socket_.native_handle()) : since_;
}

void HttpConnection::enter(Phase phase, std::optional<Duration> time_limit) {
  phase_ = phase;
  since_ = SteadyClock().now();
  deadline_.expires_at(asio::steady_timer::time_point::max());
  if (time_limit) set_deadline(*time_limit);
  if (!is_active()) server_.review();
}

void HttpConnection::set_deadline(Duration time) {
  deadline_.expires_after(server_.is_stopping ? kTimeWhenStopping : time);
  deadline_.async_wait([this, self = shared_from_this()](ErrorCode) {
    if (deadline_.expiry() > asio::steady_timer::clock_type::now()) return;
    // A late body is cut short, so that its sender still gets a response.
    if (!take_body_ || std::exchange(is_body_late_, true)) return close();
    ::shutdown(socket_.native_handle(), SHUT_RD);
    set_deadline(kTimeToLinger);
  });
}

void HttpConnection::wind_down() {
  if (phase_ == Phase::transferring) set_deadline(kTimeWhenStopping);
  if (phase_ == Phase::idle || phase_ == Phase::queued) close();
}

void HttpConnection::close() {
  ErrorCode ignored;
  socket_.close(ignored);
  take_body_ = nullptr;
  enter(Phase::closed);
}

// Time cannot be saved up, or one burst would pay for a long silence.
void HttpConnection::after_transfer(ErrorCode error, std::size_t bytes, Step next) {
  if (phase_ == Phase::closed) return;
  if (error) return take_body_ ? hand_over_body(broken_body()) : close();
  since_ = std::min(since_ + Duration(1s) * static_cast<std::int64_t>(bytes) / kLeastBytesASecond,
                    SteadyClock().now());
  (this->*next)();
}

void HttpConnection::receive(Step next) {
  if (input_.size() == input_.max_size())
    return after_transfer(http::error::buffer_overflow, 0, next);
  const asio::mutable_buffer room = input_.prepare(input_.max_size() - input_.size());
  const auto done = [this, self = shared_from_this(), next](ErrorCode error, std::size_t bytes) {
    input_.commit(bytes);
    after_transfer(error, bytes, next);
  };
  tls_ ? tls_->async_read_some(room, done) : socket_.async_read_some(room, done);
}

void HttpConnection::send(std::string head, std::string body, Step next) {
  output_ = {std::move(head), std::move(body)};
  unsent_ = {asio::buffer(output_[0]), asio::buffer(output_[1])};
  after_send_ = next;
  send_rest();
}

void HttpConnection::send_rest() {
  if (asio::buffer_size(unsent_) == 0) {
    std::exchange(output_, {});
    return (this->*after_send_)();
  }
  const auto done = [this, self = shared_from_this()](ErrorCode error, std::size_t bytes) {
    unsent_[1] += bytes - std::min(bytes, unsent_[0].size());
    unsent_[0] += bytes;
    after_transfer(error, bytes, &HttpConnection::send_rest);
  };
  tls_ ? tls_->async_write_some(unsent_, done) : socket_.async_write_some(unsent_, done);
}

void HttpConnection::read_head() {
  enter(Phase::transferring, kTimeForHead);
  parse_head();
}

void HttpConnection::parse_head() {
  if (phase_ == Phase::closed) return;
  const Bytes input(static_cast<const char*>(input_.data().data()), input_.size());
  const std::size_t end = input.find("\r\n\r\n");
  if (end == Bytes::npos) return receive(&HttpConnection::parse_head);
  head_ = {};
  const std::optional<HttpError> error = check_head(input.substr(0, end + 4));
  input_.consume(end + 4);
  if (error) return write_response(server_.handlers.bad_head(*error), false);
  const auto& request = parser_->get();
  head_ = {std::string(request.method_string()),
           std::string(request.target().substr(0, request.target().find('#'))),
           std::string(request[http::field::authorization])};
  enter(Phase::handling);
  server_.workers->post([this, self = shared_from_this()] { server_.handlers.request(self); });
}

std::optional<HttpError> HttpConnection::check_head(Bytes text) {
  take_prefix(text, "\r\n");  // RFC 9112, 2.2: some clients end a body with an empty line.
  if (text.find('\n') >= kLongestLine)
    return HttpError{414, "the request's first line is longer than 8 KiB"};
  for (Bytes rest = text; !rest.empty();) {
    if (take_until(rest, "\n").size() >= kLongestLine)
      return HttpError{400, "a header line is longer than 8 KiB"};
  }
  parser_.emplace();
  parser_->header_limit(UINT32_MAX);
  parser_->body_limit(UINT64_MAX);
  ErrorCode error;
  parser_->put(asio::buffer(text), error);
  // RFC 9112, 6.3: with two ways to frame a body, a proxy in front might obey the other one.
  const std::size_t codings = parser_->get().count(http::field::transfer_encoding);
  const bool has_bad_length = error == http::error::bad_content_length;
  if (error == http::error::bad_transfer_encoding ||
      codings + parser_->get().count(http::field::content_length) > (has_bad_length ? 0U : 1U))
    return HttpError{400, "give one Content-Length or one Transfer-Encoding"};
  if (has_bad_length) return HttpError{400, "Content-Length is not a number"};
  if (error) return HttpError{400, "this is not a well-formed HTTP/1.1 request"};
  if (codings != 0 &&
      !boost::beast::iequals(parser_->get()[http::field::transfer_encoding], "chunked"))
    return HttpError{400, "the only Transfer-Encoding is chunked"};
  return {};
}

void HttpConnection::read_body(std::size_t limit, std::function<void(HttpBody)> then) {
  asio::post(server_.io, [this, self = shared_from_this(), limit, then = std::move(then)] {
    take_body_ = then;
    body_limit_ = limit;
    if (parser_->content_length().value_or(0) > limit) return hand_over_body(too_large(limit));
    parser_->body_limit(limit);
    parser_->eager(true);
    enter(Phase::transferring, kTimeForBody);
    const bool must_ask =
        !parser_->is_done() &&
        boost::beast::iequals(parser_->get()[http::field::expect], "100-continue");
    send(must_ask ? "HTTP/1.1 100 Continue\r\n\r\n" : "", "", &HttpConnection::parse_body);
  });
}

void HttpConnection::parse_body() {
  ErrorCode error;
  if (!parser_->is_done() && input_.size() != 0) input_.consume(parser_->put(input_.data(), error));
  if (error == http::error::body_limit) return hand_over_body(too_large(body_limit_));
  if (error && error != http::error::need_more) return hand_over_body(broken_body());
  parser_->is_done() ? hand_over_body({}) : receive(&HttpConnection::parse_body);
}

void HttpConnection::hand_over_body(std::optional<HttpError> error) {
  enter(Phase::handling);
  server_.workers->post([take = std::exchange(take_body_, nullptr), error = std::move(error),
                         coding = std::string(parser_->get()[http::field::content_encoding]),
                         body = std::move(parser_->get().body()), limit = body_limit_]() mutable {
    if (error) return take({.error = error});
    std::optional<std::string> text = decompress(coding, std::move(body), limit);
    if (!text || text->size() > limit)
      return take({.error = text ? too_large(limit) : broken_body()});
    take({std::move(*text)});
  });
}

void HttpConnection::defer() {
  asio::post(server_.io, [self = shared_from_this()] { self->enter(Phase::deferred); });
}

// After a body that is not read to its end the connection closes, so that the rest of it is never
// taken for a request.
void HttpConnection::respond(HttpResponse response) {
  asio::post(server_.io, [this, self = shared_from_this(), whole = std::move(response)]() mutable {
    write_response(std::move(whole), parser_->is_done() && parser_->keep_alive() &&
                                         !is_body_late_ && !server_.is_stopping &&
                                         !server_.is_full());
  });
}

void HttpConnection::write_response(HttpResponse response, bool keeps_alive) {
  const http::status status = http::int_to_status(response.status);
  std::string head =
      fmt::format("HTTP/1.1 {} {}\r\nConnection: {}\r\n", response.status,
                  std::string(http::obsolete_reason(status)), keeps_alive ? "keep-alive" : "close");
  if (status != http::status::no_content)
    response.headers.emplace_back("Content-Length", std::to_string(response.body.size()));
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  enter(Phase::transferring, kTimeForResponse);
  send(head + "\r\n", head_.method == "HEAD" ? "" : std::move(response.body),
       keeps_alive ? &HttpConnection::await_request : &HttpConnection::linger);
}

void HttpConnection::await_request() {
  if (server_.is_stopping) return close();
  if (input_.size() != 0) return enter(Phase::queued);
  enter(Phase::idle, kTimeToIdle);
  receive(&HttpConnection::await_request);
}

// Closing with input unread would reset the connection, and the client might lose its response. So
// input is discarded until the client closes. Meanwhile it is the first to be evicted.
void HttpConnection::linger() {
  set_deadline(kTimeToLinger);
  since_ = Instant::min();
  const auto half_close = [this, self = shared_from_this()](ErrorCode) {
    ::shutdown(socket_.native_handle(), SHUT_WR);
    discard_input();
  };
  if (!tls_) return half_close({});
  SSL_set_shutdown(tls_->native_handle(), SSL_RECEIVED_SHUTDOWN);  // Send, and await no reply.
  tls_->async_shutdown(half_close);
}

void HttpConnection::discard_input() {
  input_.clear();
  socket_.async_read_some(input_.prepare(input_.max_size()),
                          [self = shared_from_this()](ErrorCode error, std::size_t) {
                            error ? self->close() : self->discard_input();
                          });
}

}  // namespace switchyard::net
