// switchyard-floor: a relay that copies bytes between sockets unparsed, with epoll. It shows what
// the kernel alone charges a broker for a workload. `switchyard bench --protocol relay` drives it.
#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "bench/load/relay_greeting.h"
#include "dataplane/io/socket.h"

namespace switchyard::bench {
namespace {

constexpr std::size_t kReadBytes = 256 * kKiB;

struct Channel {
  std::vector<int> subscribers;
};

struct Connection {
  Descriptor socket;
  Channel* channel = nullptr;  // Null until the greeting has come.
  std::size_t message_bytes = 0;
  std::string unfinished;
};

// Blocking is safe, because the generator never stops reading.
void send_all(int socket, Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) bytes.remove_prefix(sent);
  }
}

class Relay {
 public:
  explicit Relay(Descriptor listener) : listener_(std::move(listener)) {}

  Error run(bool spin) {
    if (!watch(listener_.get())) return system_error("cannot watch the listener", errno);
    std::array<epoll_event, 1024> events{};
    for (;;) {
      const int ready = epoll_wait(epoll_.get(), events.data(), events.size(), spin ? 0 : -1);
      if (ready < 0 && errno != EINTR) return system_error("cannot wait for sockets", errno);
      for (int at = 0; at < ready; ++at) {
        if (const int socket = events[at].data.fd; socket != listener_.get()) {
          read(connections_[socket]);
        } else if (!accept() && errno != EAGAIN && errno != ECONNABORTED) {
          return system_error("cannot accept a connection", errno);
        }
      }
      flush();
    }
  }

 private:
  bool watch(int socket) {
    epoll_event event{EPOLLIN, {.fd = socket}};
    return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket, &event) == 0;
  }

  bool accept() {
    Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket || !watch(socket.get())) return false;
    const std::size_t number = socket.get();
    if (connections_.size() <= number) connections_.resize(number + 1);
    connections_[number].socket = std::move(socket);
    return true;
  }

  // Reads for one channel gather in one buffer, which stays in the cache, and leave in one write.
  void read(Connection& connection) {
    if (connection.channel != gathering_ || gathered_bytes_ >= kReadBytes) flush();
    gathering_ = connection.channel;
    const std::size_t kept = connection.unfinished.size();
    if (const std::size_t needed = gathered_bytes_ + kept + kReadBytes; buffer_.size() < needed) {
      buffer_.resize(needed);
    }
    char* const start = buffer_.data() + gathered_bytes_;
    const ssize_t got =
        recv(connection.socket.get(), put(start, connection.unfinished), kReadBytes, MSG_DONTWAIT);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) return;
    // A subscriber has nothing to say after its greeting.
    if (got <= 0 || (connection.channel != nullptr && connection.message_bytes == 0)) {
      return close(connection);
    }
    Bytes bytes(start, kept + got);
    if (connection.channel != nullptr) {
      const std::size_t whole = bytes.size() - bytes.size() % connection.message_bytes;
      gathered_bytes_ += whole;
      bytes.remove_prefix(whole);
    } else if (bytes.size() >= sizeof(RelayGreeting)) {
      greet(connection, load<RelayGreeting>(start));
      bytes.remove_prefix(sizeof(RelayGreeting));
    }
    connection.unfinished.assign(bytes);
  }

  void greet(Connection& connection, RelayGreeting greeting) {
    connection.channel = &channels_[greeting.channel];
    connection.message_bytes = greeting.message_bytes;
    if (greeting.message_bytes == 0)
      connection.channel->subscribers.push_back(connection.socket.get());
    send_all(connection.socket.get(), kRelayWelcome);
  }

  void flush() {
    if (gathered_bytes_ == 0) return;
    for (const int socket : gathering_->subscribers)
      send_all(socket, {buffer_.data(), gathered_bytes_});
    gathered_bytes_ = 0;
  }

  static void close(Connection& connection) {
    if (connection.channel != nullptr)
      std::erase(connection.channel->subscribers, connection.socket.get());
    connection = {};
  }

  Descriptor listener_;
  Descriptor epoll_{epoll_create1(EPOLL_CLOEXEC)};
  std::vector<Connection> connections_;  // By descriptor.
  std::unordered_map<std::uint32_t, Channel> channels_;
  std::vector<char> buffer_;
  Channel* gathering_ = nullptr;
  std::size_t gathered_bytes_ = 0;
};

Error serve(std::span<char*> arguments) {
  const bool spin = arguments.size() == 3 && Bytes(arguments[2]) == "--spin";
  if (arguments.size() != 2 && !spin) return {"usage: switchyard-floor HOST:PORT [--spin]"};
  Result<io::Endpoint> endpoint = io::parse_endpoint(arguments[1]);
  if (!endpoint) return endpoint.error();
  Result<io::ListeningSocket> listener = io::listen_on(*endpoint);
  if (!listener) return listener.error();
  io::raise_descriptor_limit();
  fmt::print(stderr, "relaying on {}\n", listener->bound.text());
  return Relay(std::move(listener->descriptor)).run(spin);
}

}  // namespace
}  // namespace switchyard::bench

int main(int count, char** arguments) {
  const switchyard::Error failure = switchyard::bench::serve({arguments, arguments + count});
  std::fprintf(stderr, "switchyard-floor: %s\n", failure.message.c_str());
  return 1;
}
