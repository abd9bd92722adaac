#include "dataplane/epoll/epoll_transport.h"

#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace switchyard::epoll {
namespace {

using io::Event;
using io::Reading;
using io::SocketId;

constexpr std::size_t kMostReady = 256;
constexpr std::size_t kReceiveBytes = kMiB;
constexpr std::size_t kLargestReceive = 128 * kKiB;
constexpr int kAcceptsATurn = 64;

enum class Source : std::uint32_t { doorbell, listener, socket };

struct SocketState {
  Reading reading = Reading::off;
  bool awaits_room = false;
  std::uint32_t watched = 0;
};

bool would_block() { return errno == EAGAIN || errno == EINTR; }

// Sockets are level-triggered and read once a turn, which shares the turn fairly among them.
class EpollTransport final : public io::KernelTransport<SocketState> {
 public:
  EpollTransport(io::KernelSources sources, Descriptor poller)
      : KernelTransport(std::move(sources)), poller_(std::move(poller)), received_(kReceiveBytes) {
    control(EPOLL_CTL_ADD, sources_.doorbell, EPOLLIN | EPOLLET, Source::doorbell, 0);
  }

  std::span<const Event> poll(Duration wait) override {
    events_.clear();
    for (const SocketId id : unwatchable_)
      events_.push_back({.kind = Event::Kind::ended, .socket = id});
    unwatchable_.clear();
    const Duration timeout = events_.empty() ? wait : Duration::zero();
    const int count =
        epoll_wait(poller_.get(), ready_.data(), kMostReady,
                   static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(timeout).count()));

    std::span<char> room(received_);
    for (int index = 0; index < count; ++index) {
      const std::uint64_t tag = ready_[index].data.u64;
      const auto source = static_cast<Source>(tag >> 32);
      if (source == Source::listener) accept_from(static_cast<std::uint16_t>(tag));
      if (source != Source::socket) continue;
      const std::size_t share = std::min(room.size() / (count - index), kLargestReceive);
      room =
          room.subspan(serve(static_cast<SocketId>(tag), ready_[index].events, room.first(share)));
    }
    return events_;
  }

  void send(std::span<io::Send> sends) override {
    for (io::Send& each : sends) {
      const msghdr header{.msg_iov = each.parts.data(), .msg_iovlen = each.parts.size()};
      each.sent = sendmsg(at(each.socket).descriptor.get(), &header, MSG_DONTWAIT | MSG_NOSIGNAL);
      if (each.sent < 0) each.sent = would_block() ? 0 : io::Send::kFailed;
      if (each.sent >= 0 && static_cast<std::size_t>(each.sent) < each.size) {
        at(each.socket).awaits_room = true;
        watch(each.socket);
      }
    }
  }

  // Adding what is there, or removing what is not, fails harmlessly.
  void accept(bool on) override {
    for (std::uint32_t index = 0; index < sources_.listeners.size(); ++index) {
      control(on ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, sources_.listeners[index],
              EPOLLIN | EPOLLEXCLUSIVE, Source::listener, index);
    }
  }

  void read(SocketId id, Reading reading) override {
    at(id).reading = reading;
    watch(id);
  }

  void close(SocketId id) override { discard(detach(id, 0)); }

  io::Handle detach(SocketId id, std::size_t /*home*/) override {
    at(id).awaits_room = false;
    read(id, Reading::off);
    std::erase(unwatchable_, id);
    return io::Handle{at(id).descriptor.release()};
  }

 private:
  bool control(int operation, int descriptor, std::uint32_t events, Source source,
               std::uint32_t index) {
    epoll_event event{events, {.u64 = static_cast<std::uint64_t>(source) << 32 | index}};
    return epoll_ctl(poller_.get(), operation, descriptor, &event) == 0;
  }

  // A socket that wants nothing leaves the set, or its hang-up would be reported on every turn.
  void watch(SocketId id) {
    Socket& socket = at(id);
    const std::uint32_t wanted =
        (socket.reading != Reading::off ? EPOLLIN : 0U) | (socket.awaits_room ? EPOLLOUT : 0U);
    if (wanted == socket.watched) return;
    const int operation = wanted == 0           ? EPOLL_CTL_DEL
                          : socket.watched == 0 ? EPOLL_CTL_ADD
                                                : EPOLL_CTL_MOD;
    if (control(operation, socket.descriptor.get(), wanted, Source::socket,
                static_cast<std::uint32_t>(id))) {
      socket.watched = wanted;
    } else {
      unwatchable_.push_back(id);
    }
  }

  void accept_from(std::uint16_t listener) {
    const int descriptor = sources_.listeners[listener];
    for (int count = 0; count < kAcceptsATurn; ++count) {
      const int accepted = accept4(descriptor, nullptr, nullptr, SOCK_CLOEXEC);
      if (accepted < 0) {
        if (would_block() || errno == ECONNABORTED) return;
        control(EPOLL_CTL_DEL, descriptor, 0, Source::listener, listener);
        return events_.push_back({.kind = Event::Kind::accept_failed, .listener = listener});
      }
      events_.push_back(
          {.kind = Event::Kind::accepted, .listener = listener, .handle = io::Handle{accepted}});
    }
  }

  // Returns how much of `room` it used.
  std::size_t serve(SocketId id, std::uint32_t ready, std::span<char> room) {
    Socket& socket = at(id);
    const bool broken = (ready & (EPOLLERR | EPOLLHUP)) != 0;
    if (socket.awaits_room && (broken || (ready & EPOLLOUT) != 0)) {
      socket.awaits_room = false;
      events_.push_back({.kind = Event::Kind::writable, .socket = id});
    }
    std::size_t used = 0;
    if (socket.reading != Reading::off && (broken || (ready & EPOLLIN) != 0)) {
      const ssize_t result = recv(socket.descriptor.get(), room.data(), room.size(), MSG_DONTWAIT);
      if (result > 0) {
        used = static_cast<std::size_t>(result);
        events_.push_back(
            {.kind = Event::Kind::received, .socket = id, .bytes = {room.data(), used}});
        if (socket.reading == Reading::once) socket.reading = Reading::off;
      } else if (result == 0 || !would_block()) {
        events_.push_back({.kind = Event::Kind::ended, .socket = id});
        socket.reading = Reading::off;
      }
    }
    watch(id);
    return used;
  }

  Descriptor poller_;
  std::array<epoll_event, kMostReady> ready_{};
  std::vector<char> received_;
  std::vector<SocketId> unwatchable_;  // The kernel refused them, so they are reported as ended.
};

}  // namespace

Result<std::unique_ptr<io::Transport>> make_transport(io::KernelSources sources) {
  Descriptor poller(epoll_create1(EPOLL_CLOEXEC));
  if (!poller) return system_error("cannot set up epoll", errno);
  return std::unique_ptr<io::Transport>(
      std::make_unique<EpollTransport>(std::move(sources), std::move(poller)));
}

}  // namespace switchyard::epoll
