#include "bench/floor/relay.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace switchyard::bench {

Error Relay::run(const Descriptor& listener, bool spins) {
  const Descriptor epoll(epoll_create1(EPOLL_CLOEXEC));
  const auto watch = [&](const Descriptor& socket) {
    epoll_event event{EPOLLIN, {.fd = socket.get()}};
    return socket && epoll_ctl(epoll.get(), EPOLL_CTL_ADD, socket.get(), &event) == 0;
  };
  if (!watch(listener)) return system_error("cannot watch the listener", errno);
  std::array<epoll_event, 1024> events{};
  for (;;) {
    const int ready = epoll_wait(epoll.get(), events.data(), events.size(), spins ? 0 : -1);
    if (ready < 0 && errno != EINTR) return system_error("cannot wait for sockets", errno);
    for (int at = 0; at < ready; ++at) {
      if (events[at].data.fd != listener.get()) {
        read(events[at].data.fd);
      } else if (Descriptor socket(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
                 watch(socket)) {
        open(std::move(socket));
      } else if (errno != EAGAIN && errno != ECONNABORTED) {
        return system_error("cannot accept a connection", errno);
      }
    }
    if (Result<> flushed = flush(); !flushed) return flushed.error();
  }
}

void Relay::send_all(int socket, Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) bytes.remove_prefix(sent);
  }
}

}  // namespace switchyard::bench
