#include "control/rest/channel.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace switchyard {
namespace {

constexpr std::size_t kLargestStep = kMiB;

Error tls_error(const char* what, const std::filesystem::path& path) {
  const unsigned long code = ERR_peek_error();
  const std::string action = fmt::format("cannot use {} as the admin {}", path.string(), what);
  if (ERR_SYSTEM_ERROR(code)) return system_error(action, ERR_GET_REASON(code));
  const char* const reason = ERR_reason_error_string(code);
  return {action + ": " + (reason != nullptr ? reason : "it is not PEM")};
}

}  // namespace

Result<AdminCertificate> load_admin_certificate(const std::filesystem::path& certificate,
                                                const std::filesystem::path& key) {
  if (certificate.empty() && key.empty()) return AdminCertificate();
  if (certificate.empty() || key.empty())
    return Error{"TLS on the admin port needs both a certificate and a key"};
  ERR_clear_error();
  AdminCertificate context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* const tls = context.get();
  if (tls == nullptr) return tls_error("certificate", certificate);
  SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
  SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE);
  // Otherwise an encrypted key makes the library ask on the terminal.
  SSL_CTX_set_default_passwd_cb(tls, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(tls, certificate.c_str()) != 1)
    return tls_error("certificate", certificate);
  if (SSL_CTX_use_PrivateKey_file(tls, key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls) != 1) {
    return tls_error("key", key);
  }
  return context;
}

Channel::Channel(Descriptor socket, const AdminCertificate& certificate, int stop_event)
    : socket_(std::move(socket)), stop_event_(stop_event) {
  if (certificate == nullptr) return;
  tls_ = SSL_new(certificate.get());
  has_failed_ = tls_ == nullptr || SSL_set_fd(tls_, socket_.get()) != 1;
  if (!has_failed_) SSL_set_accept_state(tls_);
}

Channel::~Channel() { SSL_free(tls_); }

bool Channel::wait_for(short event) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - SteadyClock().now());
  if (left.count() <= 0) return false;
  pollfd watched[] = {{socket_.get(), event}, {stop_event_, POLLIN}};
  const int ready = poll(watched, std::size(watched), static_cast<int>(left.count()));
  return ready < 0 ? errno == EINTR : ready > 0 && watched[1].revents == 0;
}

template <typename Step>
std::size_t Channel::transfer(short plain_event, Step step) {
  while (!has_failed_) {
    ERR_clear_error();
    const ssize_t moved = step();
    if (moved > 0) return moved;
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
  char unwanted[64 * kKiB];
  while (wait_for(POLLIN) && recv(socket_.get(), unwanted, sizeof unwanted, 0) > 0) {
  }
}

}  // namespace switchyard
