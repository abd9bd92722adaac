#include "control/rest/admin_server.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cerrno>

namespace switchyard {
namespace {

constexpr std::size_t kThreads = 16;
constexpr int kRestMilliseconds = 50;

}  // namespace

AdminServer::AdminServer(io::ListeningSocket socket, Descriptor stop_event)
    : socket_(std::move(socket)), stop_event_(std::move(stop_event)) {}

AdminServer::~AdminServer() { stop(); }

Result<std::unique_ptr<AdminServer>> AdminServer::listen(const io::Endpoint& endpoint,
                                                         AdminCertificate certificate) {
  Result<io::ListeningSocket> socket = io::listen_on(endpoint);
  if (!socket) return Error{socket.error().message + " (the admin port: see --admin)"};
  Descriptor stop_event(eventfd(0, EFD_CLOEXEC));
  if (!stop_event) return system_error("cannot start the admin server", errno);
  std::unique_ptr<AdminServer> server(new AdminServer(std::move(*socket), std::move(stop_event)));
  server->set_certificate(std::move(certificate));
  return server;
}

void AdminServer::serve(HttpHandler handler) {
  handler_ = std::move(handler);
  while (threads_.size() < kThreads) threads_.emplace_back([this] { run(); });
}

// Each thread accepts for itself, so those that must wait do so in the kernel's bounded backlog.
void AdminServer::run() {
  pthread_setname_np(pthread_self(), "admin");
  pollfd watched[] = {{stop_event_.get(), POLLIN}, {socket_.descriptor.get(), POLLIN}};
  while (poll(watched, std::size(watched), -1) < 0 || watched[0].revents == 0) {
    Descriptor client(accept4(watched[1].fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (client) {
      Channel channel(std::move(client), certificate(), stop_event_.get());
      exchange_once(channel, handler_);
    } else if (errno != EAGAIN) {
      poll(watched, 1, kRestMilliseconds);  // Descriptors have run out, as a rule.
    }
  }
}

AdminCertificate AdminServer::certificate() const {
  const std::lock_guard lock(mutex_);
  return certificate_;
}

void AdminServer::set_certificate(AdminCertificate certificate) {
  const std::lock_guard lock(mutex_);
  certificate_ = std::move(certificate);
}

void AdminServer::stop() {
  eventfd_write(stop_event_.get(), 1);
  threads_.clear();
}

}  // namespace switchyard
