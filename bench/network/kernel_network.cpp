#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <vector>

#include "bench/network/network.h"

namespace switchyard::bench {
namespace {

constexpr std::size_t kReadBytes = 256 * kKiB;
constexpr std::size_t kSpareDescriptors = 16;

class KernelNetwork final : public Network {
 public:
  KernelNetwork(const Workload& workload, const Options& options, Descriptor epoll)
      : broker_(options.broker), subscriber_broker_(options.subscriber_broker.value_or(broker_)),
        subscribers_(workload.subscribers()), epoll_(std::move(epoll)),
        connections_(workload.clients()) {}

  Result<> connect(std::size_t number) override {
    Result<Descriptor> socket =
        io::connect_to(number < subscribers_ ? subscriber_broker_ : broker_);
    if (!socket) return socket.error();
    // Closing with a reset leaves no TIME_WAIT, which would use up the ports in three large runs.
    const linger reset{1, 0};
    setsockopt(socket->get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    connections_[number] = {std::move(*socket)};
    if (!watch(number, EPOLL_CTL_ADD, EPOLLIN)) return system_error("cannot watch a socket", errno);
    return {};
  }

  void close(std::size_t number) override { connections_[number] = {}; }

  void send(std::size_t number, Bytes bytes) override {
    Connection& connection = connections_[number];
    if (connection.unsent.empty()) {
      bytes.remove_prefix(write(connection, bytes));
      if (bytes.empty()) return;
      watch(number, EPOLL_CTL_MOD, EPOLLIN | EPOLLOUT);
    }
    connection.unsent.append(bytes);
  }

  std::size_t poll(Receiver& receiver, Duration patience) override {
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(patience).count();
    const int ready = epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()),
                                 static_cast<int>(milliseconds));
    for (int at = 0; at < ready; ++at) {
      const epoll_event& event = events_[at];
      if ((event.events & EPOLLOUT) != 0) flush(event.data.u64);
      if (event.events != EPOLLOUT) read(event.data.u64, receiver);
    }
    return ready < 0 ? 0 : ready;
  }

 private:
  struct Connection {
    Descriptor socket;
    std::string unsent;
    std::string unused;
  };

  bool watch(std::size_t number, int operation, std::uint32_t events) {
    epoll_event event{events, {.u64 = number}};
    return epoll_ctl(epoll_.get(), operation, connections_[number].socket.get(), &event) == 0;
  }

  // A broken socket takes nothing, and is reported when it is next read.
  static std::size_t write(const Connection& connection, Bytes bytes) {
    const ssize_t sent =
        ::send(connection.socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    return sent < 0 ? 0 : sent;
  }

  void flush(std::size_t number) {
    Connection& connection = connections_[number];
    connection.unsent.erase(0, write(connection, connection.unsent));
    if (connection.unsent.empty()) watch(number, EPOLL_CTL_MOD, EPOLLIN);
  }

  void read(std::size_t number, Receiver& receiver) {
    Connection& connection = connections_[number];
    const std::size_t kept = connection.unused.size();
    if (buffer_.size() < kept + kReadBytes) buffer_.resize(kept + kReadBytes);
    const ssize_t got = recv(connection.socket.get(), put(buffer_.data(), connection.unused),
                             kReadBytes, MSG_DONTWAIT);
    if (got > 0) {
      const Bytes bytes(buffer_.data(), kept + got);
      connection.unused.assign(bytes.substr(receiver.on_bytes(number, bytes)));
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
      const std::string closed = "the broker closed the connection";
      receiver.on_closed(number, got == 0 ? Error{closed} : system_error(closed, errno));
      watch(number, EPOLL_CTL_DEL, 0);
    }
  }

  io::Endpoint broker_;
  io::Endpoint subscriber_broker_;
  std::size_t subscribers_;
  Descriptor epoll_;
  std::vector<Connection> connections_;
  std::vector<char> buffer_;
  std::array<epoll_event, 256> events_{};
};

}  // namespace

NetworkResult open_kernel_network(const Workload& workload, const Options& options) {
  const std::size_t connections = workload.clients();
  const std::uint64_t limit = io::raise_descriptor_limit();
  if (limit < connections + kSpareDescriptors) {
    return Error{
        fmt::format("{} connections do not fit in this process's {} descriptors; raise "
                    "`ulimit -n`, or use fewer clients",
                    connections, limit)};
  }
  Descriptor epoll(epoll_create1(EPOLL_CLOEXEC));
  if (!epoll) return system_error("cannot create an epoll instance", errno);
  return {std::make_unique<KernelNetwork>(workload, options, std::move(epoll))};
}

}  // namespace switchyard::bench
