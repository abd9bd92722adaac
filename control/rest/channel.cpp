#include "control/rest/channel.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace switchyard {
namespace {

constexpr std::size_t kLargestStep = kMiB;

// Nothing has been sent on a new socket, so this is how long it has been in the kernel's backlog.
Duration time_since_last_send(const Descriptor& socket) {
  tcp_info facts{};
  socklen_t size = sizeof facts;
  getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &facts, &size);
  return std::chrono::milliseconds(facts.tcpi_last_data_sent);
}

}  // namespace

Result<AdminCertificate> load_admin_certificate(const std::string& certificate,
                                                const std::string& key) {
  if (certificate.empty() && key.empty()) return AdminCertificate();
  if (certificate.empty() || key.empty())
    return Error{"TLS on the admin port needs both a certificate and a key"};
  Result<AdminCertificate> loaded = framing::TlsContext::for_server({certificate, key});
  if (!loaded) return Error{"admin: " + loaded.error().message};
  return loaded;
}

Channel::Channel(Descriptor socket, const AdminCertificate& certificate, int stop_event)
    : socket_(std::move(socket)),
      stop_event_(stop_event),
      kept_up_until_(SteadyClock().now() - time_since_last_send(socket_)) {
  if (certificate == nullptr) return;
  tls_ = SSL_new(certificate->native());
  has_failed_ = tls_ == nullptr || SSL_set_fd(tls_, socket_.get()) != 1;
  if (has_failed_) return;
  SSL_set_mode(tls_, SSL_MODE_ENABLE_PARTIAL_WRITE);
  SSL_set_accept_state(tls_);
}

Channel::~Channel() { SSL_free(tls_); }

bool Channel::wait_for(short event) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - SteadyClock().now());
  if (left.count() <= 0) return false;
  pollfd watched[] = {{socket_.get(), event}, {stop_event_, POLLIN}};
  behind_since_.store(kept_up_until_, std::memory_order_relaxed);
  const int ready = poll(watched, std::size(watched), static_cast<int>(left.count()));
  behind_since_.store(Instant::max(), std::memory_order_relaxed);
  if (is_evicted_.load(std::memory_order_relaxed)) return false;
  return ready < 0 ? errno == EINTR : ready > 0 && watched[1].revents == 0;
}

void Channel::evict() {
  is_evicted_.store(true, std::memory_order_relaxed);
  shutdown(socket_.get(), SHUT_RDWR);
}

// Time cannot be saved up, or one burst would pay for a long silence.
void Channel::credit(std::size_t bytes) {
  const Duration earned = Duration(std::chrono::seconds(1)) * static_cast<std::int64_t>(bytes) /
                          std::int64_t{kLeastBytesASecond};
  kept_up_until_ = std::min(kept_up_until_ + earned, SteadyClock().now());
}

// A client cannot go on until it has this side's part of the handshake. In TLS 1.2 the last part
// goes out as the handshake ends.
void Channel::note_handshake() {
  if (tls_ == nullptr || !is_shaking_hands_) return;
  is_shaking_hands_ = SSL_is_init_finished(tls_) == 0;
  const std::uint64_t sent = BIO_number_written(SSL_get_wbio(tls_));
  if (std::exchange(handshake_bytes_sent_, sent) != sent) begin_peers_turn();
}

template <typename Step>
std::size_t Channel::transfer(short plain_event, Step step) {
  while (!has_failed_) {
    ERR_clear_error();
    const ssize_t moved = step();
    note_handshake();
    if (moved > 0) {
      credit(moved);
      return moved;
    }
    short event = plain_event;
    if (tls_ != nullptr) {
      const int error = SSL_get_error(tls_, static_cast<int>(moved));
      if (error == SSL_ERROR_ZERO_RETURN) break;
      has_failed_ = error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE;
      event = error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else if (moved == 0 || (errno != EAGAIN && errno != EINTR)) {
      break;
    }
    if (has_failed_ || !wait_for(event)) break;
  }
  return 0;
}

std::size_t Channel::read(char* to, std::size_t size) {
  size = std::min(size, kLargestStep);
  return transfer(POLLIN, [&]() -> ssize_t {
    return tls_ != nullptr ? SSL_read(tls_, to, static_cast<int>(size))
                           : recv(socket_.get(), to, size, 0);
  });
}

std::size_t Channel::write(const char* from, std::size_t size) {
  size = std::min(size, kLargestStep);
  return transfer(POLLOUT, [&]() -> ssize_t {
    return tls_ != nullptr ? SSL_write(tls_, from, static_cast<int>(size))
                           : send(socket_.get(), from, size, MSG_NOSIGNAL);
  });
}

void Channel::linger() {
  if (tls_ != nullptr && !has_failed_) SSL_shutdown(tls_);
  shutdown(socket_.get(), SHUT_WR);
  kept_up_until_ = Instant::min();  // It has its answer, so it is the first to make room.
  char unwanted[64 * kKiB];
  while (wait_for(POLLIN) && recv(socket_.get(), unwanted, sizeof unwanted, 0) > 0) {
  }
}

}  // namespace switchyard
