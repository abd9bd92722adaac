#include "dataplane/io/socket.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <thread>

#include "dataplane/base/taking.h"

namespace switchyard::io {
namespace {

using Addresses = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

// The kernel lowers this to net.core.somaxconn.
constexpr int kAcceptBacklog = 65535;

Result<Addresses> resolve(const Endpoint& endpoint) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV;
  addrinfo* found = nullptr;
  const std::string port = std::to_string(endpoint.port);
  if (const int failure = getaddrinfo(endpoint.host.c_str(), port.c_str(), &hints, &found)) {
    return Error{fmt::format("cannot resolve \"{}\": {}", endpoint.host, gai_strerror(failure))};
  }
  return Addresses(found, &freeaddrinfo);
}

void enable(const Descriptor& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

// The kernel takes down a killed process's io_uring in the background, and its port stays in use
// until then. A restart straight after a crash must not fail on that.
bool bind_patiently(const Descriptor& socket, const addrinfo& address) {
  for (int tries = 100; bind(socket.get(), address.ai_addr, address.ai_addrlen) != 0; --tries) {
    if (errno != EADDRINUSE || tries == 0) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

// `query` is getsockname or getpeername.
Result<Endpoint> name_of(int descriptor, int (*query)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  char host[NI_MAXHOST];
  char port[NI_MAXSERV];
  if (query(descriptor, address, &size) != 0 || storage.ss_family == AF_UNIX ||
      getnameinfo(address, size, host, sizeof host, port, sizeof port,
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return system_error("cannot read a socket's address", errno);
  }
  return Endpoint{host, static_cast<std::uint16_t>(std::stoi(port))};
}

}  // namespace

std::string Endpoint::text() const {
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

Result<Endpoint> parse_endpoint(std::string_view text) {
  const Error shape{
      fmt::format("\"{}\" is not HOST:PORT, such as 127.0.0.1:1883 or [::1]:1883", text)};
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return shape;
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find_first_of(":[]") != std::string_view::npos) {
    return shape;
  }
  if (host.empty()) return shape;

  const auto port = parse_number<std::uint16_t>(text.substr(colon + 1));
  if (!port) {
    return Error{fmt::format("the port in \"{}\" is not a number from 0 to 65535", text)};
  }
  return Endpoint{std::string(host), *port};
}

Result<ListeningSocket> listen_on(const Endpoint& endpoint) {
  Result<Addresses> addresses = resolve(endpoint);
  if (!addresses) return addresses.error();
  // Of a name's addresses, IPv4 is the one that every client can reach.
  const addrinfo* address = addresses->get();
  for (const addrinfo* other = address; other != nullptr; other = other->ai_next) {
    if (address->ai_family != AF_INET && other->ai_family == AF_INET) address = other;
  }

  const std::string action = "cannot listen on " + endpoint.text();
  Descriptor listener(socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!listener) return system_error(action, errno);
  enable(listener, SOL_SOCKET, SO_REUSEADDR);
  enable(listener, IPPROTO_TCP, TCP_NODELAY);
  if (address->ai_family == AF_INET6) enable(listener, IPPROTO_IPV6, IPV6_V6ONLY);
  if (!bind_patiently(listener, *address) || listen(listener.get(), kAcceptBacklog) != 0) {
    return system_error(action, errno);
  }

  Result<Endpoint> bound = name_of(listener.get(), getsockname);
  if (!bound) return bound.error();
  const bool loopback = bound->host.starts_with("127.") || bound->host == "::1";
  return ListeningSocket{std::move(listener), *bound, loopback};
}

Result<Descriptor> connect_to(const Endpoint& endpoint, std::chrono::milliseconds timeout) {
  const timeval limit{timeout.count() / 1000, timeout.count() % 1000 * 1000};
  Result<Addresses> addresses = resolve(endpoint);
  if (!addresses) return addresses.error();
  int failure = 0;
  for (const addrinfo* address = addresses->get(); address != nullptr; address = address->ai_next) {
    Descriptor client(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (client) setsockopt(client.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    if (client && connect(client.get(), address->ai_addr, address->ai_addrlen) == 0) {
      enable(client, IPPROTO_TCP, TCP_NODELAY);
      return client;
    }
    failure = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  return system_error("cannot connect to " + endpoint.text(), failure);
}

std::string peer_of(int descriptor) {
  Result<Endpoint> peer = name_of(descriptor, getpeername);
  return peer ? peer->text() : "unknown";
}

std::uint64_t raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

}  // namespace switchyard::io
