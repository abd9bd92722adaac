#include "control/links/connection/socket_connection.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <atomic>
#include <thread>

namespace switchyard::links {
namespace {

constexpr std::size_t kReadSize = 64 * kKiB;  // A whole TLS record fits, so none stays in OpenSSL.
constexpr std::size_t kMostReadATurn = kMiB;
constexpr const char* kClosedByFarEnd = "the far end closed the connection";

}  // namespace

// A name is looked up on a thread of its own, since that cannot be interrupted.
struct SocketConnection::Lookup {
  Lookup() = default;
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;
  ~Lookup() {
    if (found != nullptr) freeaddrinfo(found);
  }

  void run(const io::Endpoint& endpoint, int flags) {
    const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    outcome =
        getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found);
  }

  addrinfo* found = nullptr;
  int outcome = 0;
  std::atomic<bool> is_done{false};  // Seq_cst. It publishes the two above.
};

SocketConnection::SocketConnection(io::Endpoint endpoint, TlsClient tls, std::size_t attempt)
    : endpoint_(std::move(endpoint)), tls_(std::move(tls)), attempt_(attempt),
      stage_(Stage::resolving), lookup_(std::make_shared<Lookup>()) {
  lookup_->run(endpoint_, AI_NUMERICHOST);
  lookup_->is_done = lookup_->outcome == 0;
  if (lookup_->is_done) return;
  std::thread([lookup = lookup_, name = endpoint_] {
    lookup->run(name, 0);
    lookup->is_done = true;
  }).detach();
}

SocketConnection::SocketConnection(Descriptor socket) : socket_(std::move(socket)) {}

SocketConnection::~SocketConnection() { SSL_free(stream_); }

void SocketConnection::take_addresses() {
  if (!lookup_->is_done) return;
  if (lookup_->outcome != 0) {
    throw LinkFailure(
        fmt::format("cannot resolve {}: {}", endpoint_.host, gai_strerror(lookup_->outcome)));
  }
  for (const addrinfo* each = lookup_->found; each != nullptr; each = each->ai_next)
    untried_.push_back(each);
  std::rotate(untried_.begin(), untried_.begin() + attempt_ % untried_.size(), untried_.end());
  std::reverse(untried_.begin(), untried_.end());
  connect_next(0);
}

void SocketConnection::connect_next(int last_error) {
  for (stage_ = Stage::connecting; !untried_.empty(); last_error = errno) {
    const addrinfo& address = *untried_.back();
    untried_.pop_back();
    socket_ = Descriptor(socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (socket_ &&
        (connect(socket_.get(), address.ai_addr, address.ai_addrlen) == 0 || errno == EINPROGRESS))
      return;
  }
  throw LinkFailure(system_error("cannot connect to " + endpoint_.text(), last_error).message);
}

void SocketConnection::finish_connecting() {
  if (pollfd wanted = poll_entry(false); poll(&wanted, 1, 0) <= 0) return;
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) return connect_next(error);
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  stage_ = tls_ != nullptr ? Stage::handshaking : Stage::open;
  if (tls_ == nullptr) return;

  stream_ = SSL_new(tls_.get());
  const char* const host = endpoint_.host.c_str();
  const bool is_set_up =
      stream_ != nullptr && SSL_set_fd(stream_, socket_.get()) == 1 &&
      (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(stream_), host) == 1 ||
       (SSL_set1_host(stream_, host) == 1 && SSL_set_tlsext_host_name(stream_, host) == 1));
  if (!is_set_up) throw LinkFailure("OpenSSL cannot set up a connection to this host");
}

void SocketConnection::handshake() {
  ERR_clear_error();
  const int result = SSL_connect(stream_);
  note_tls_outcome(result);
  if (result == 1) stage_ = Stage::open;
}

void SocketConnection::note_tls_outcome(int result) {
  const int kind = SSL_get_error(stream_, result);
  tls_awaits_room_ = kind == SSL_ERROR_WANT_WRITE;
  if (kind == SSL_ERROR_NONE || kind == SSL_ERROR_WANT_READ || tls_awaits_room_) return;
  const char* const reason = ERR_reason_error_string(ERR_peek_error());
  if (const long check = SSL_get_verify_result(stream_); check != X509_V_OK) {
    failure_ = fmt::format("the far end's certificate is refused: {}",
                           X509_verify_cert_error_string(check));
  } else if (reason != nullptr) {
    failure_ = fmt::format("TLS failed: {}", reason);
  } else {
    failure_ = stage_ == Stage::open ? kClosedByFarEnd : "the far end broke off the TLS handshake";
  }
}

void SocketConnection::note_system_error() {
  if (errno != EAGAIN && errno != EINTR)
    failure_ = system_error("the connection failed", errno).message;
}

std::size_t SocketConnection::read_some(char* to, std::size_t most) {
  std::size_t size = 0;
  if (stream_ != nullptr) {
    ERR_clear_error();
    note_tls_outcome(SSL_read_ex(stream_, to, most, &size));
    return size;
  }
  const ssize_t result = recv(socket_.get(), to, most, 0);
  if (result == 0) failure_ = kClosedByFarEnd;
  if (result < 0) note_system_error();
  return std::max<ssize_t>(result, 0);
}

std::size_t SocketConnection::write_some(Bytes bytes) {
  std::size_t size = 0;
  if (stream_ != nullptr) {
    ERR_clear_error();
    note_tls_outcome(SSL_write_ex(stream_, bytes.data(), bytes.size(), &size));
    return size;
  }
  const ssize_t result = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (result < 0) note_system_error();
  return std::max<ssize_t>(result, 0);
}

void SocketConnection::receive(std::string& input) {
  if (stage_ == Stage::resolving) take_addresses();
  if (stage_ == Stage::connecting) finish_connecting();
  if (stage_ == Stage::handshaking && failure_.empty()) handshake();
  const std::size_t before = input.size();
  // What the far end said before it left is still read after a send has failed.
  for (char chunk[kReadSize]; stage_ == Stage::open && input.size() - before < kMostReadATurn;) {
    const std::size_t size = read_some(chunk, sizeof chunk);
    if (size == 0) break;
    input.append(chunk, size);
  }
  if (input.size() == before && !failure_.empty()) throw LinkFailure(failure_);
}

void SocketConnection::flush() {
  while (stage_ == Stage::open && failure_.empty() && unsent() != 0) {
    const std::size_t size = write_some(Bytes(output_).substr(flushed_));
    if (size == 0) break;
    flushed_ += size;
  }
  if (flushed_ >= unsent()) output_.erase(0, std::exchange(flushed_, 0));
}

pollfd SocketConnection::poll_entry(bool is_reading) const {
  const bool writes =
      stage_ == Stage::connecting || tls_awaits_room_ || (stage_ == Stage::open && unsent() != 0);
  const auto events = static_cast<short>((writes ? POLLOUT : 0) | (is_reading ? POLLIN : 0));
  // A broken socket is always ready, so one that is not going to be read is not waited for.
  const bool is_useful = is_reading || (writes && failure_.empty());
  return {is_useful ? socket_.get() : -1, events, 0};
}

}  // namespace switchyard::links
