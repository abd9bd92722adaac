#include "dataplane/uring/uring_transport.h"

#include <poll.h>

#include <cerrno>
#include <deque>

#include "dataplane/uring/queues.h"

namespace switchyard::uring {
namespace {

using io::Event;
using io::Reading;
using io::SocketId;

constexpr std::size_t kMostRestarts = 256;

enum class Operation : std::uint8_t { ignored, doorbell, accept, receive, writable, send };

// Says whose a completion is. The generation tells those of a closed socket from its successor's.
struct Tag {
  Operation operation;
  std::uint32_t index = 0;
  std::uint32_t generation = 0;

  static constexpr std::uint32_t kGenerations = 1U << 24;

  std::uint64_t packed() const {
    return std::uint64_t{index} << 32 | generation << 8 | static_cast<std::uint8_t>(operation);
  }
  static Tag unpack(std::uint64_t word) {
    return {static_cast<Operation>(word & 0xFF), static_cast<std::uint32_t>(word >> 32),
            static_cast<std::uint32_t>(word) >> 8};
  }
};

struct SocketState {
  std::uint32_t generation = 0;
  std::uint32_t served_in_poll = 0;
  Reading reading = Reading::off;
  bool receiving = false;  // A receive is in the kernel, or waits in line for buffers.
  bool awaits_room = false;
};

class UringTransport final : public io::KernelTransport<SocketState> {
 public:
  explicit UringTransport(io::KernelSources sources)
      : KernelTransport(std::move(sources)), accepting_(sources_.listeners.size()) {}

  Result<> start(BufferUse preferred) {
    Result<> opened = queues_.open(preferred);
    if (opened) watch_doorbell();
    return opened;
  }

  std::span<const Event> poll(Duration wait) override {
    events_.clear();
    ++polls_;
    queues_.buffers().recycle();
    for (const Completion& completion : early_) handle(completion);
    early_.clear();
    const bool starving = !starved_.empty();
    collect(events_.empty() && !starving ? wait : Duration::zero());
    if (starving && !ran_dry_) restart_starved();
    // Those that were served go to the back of the line.
    starved_.insert(starved_.end(), served_.begin(), served_.end());
    served_.clear();
    ran_dry_ = false;
    return events_;
  }

  // MSG_DONTWAIT makes each send finish inside the one submitting call, so that no socket ever has
  // two in flight and the kernel never holds the shard's memory.
  void send(std::span<io::Send> sends) override {
    constexpr int kFlags = MSG_DONTWAIT | MSG_NOSIGNAL;
    if (headers_.size() < sends.size()) headers_.resize(sends.size());
    for (std::uint32_t index = 0; index < sends.size(); ++index) {
      const std::span<iovec> parts = sends[index].parts;
      const int descriptor = at(sends[index].socket).descriptor.get();
      submit({Operation::send, index}, [&](io_uring_sqe* entry) {
        if (parts.size() == 1) {
          return io_uring_prep_send(entry, descriptor, parts[0].iov_base, parts[0].iov_len, kFlags);
        }
        headers_[index] = {.msg_iov = parts.data(), .msg_iovlen = parts.size()};
        io_uring_prep_sendmsg(entry, descriptor, &headers_[index], kFlags);
      });
    }
    queues_.submit();
    for (std::size_t left = sends.size(); (left -= reap_sends(sends)) != 0;) {
      queues_.submit_and_wait(std::chrono::milliseconds(1));
    }
    for (const io::Send& each : sends) {
      if (each.sent >= 0 && static_cast<std::size_t>(each.sent) < each.size)
        await_room(each.socket);
    }
  }

  void accept(bool on) override {
    wants_accepts_ = on;
    for (std::uint32_t listener = 0; listener < accepting_.size(); ++listener) {
      if (on && !accepting_[listener]) start_accepting(listener);
      if (!on && accepting_[listener]) cancel({Operation::accept, listener});
    }
  }

  void read(SocketId id, Reading reading) override {
    Socket& socket = at(id);
    if (std::exchange(socket.reading, reading) == reading) return;
    if (!socket.receiving) return start_receiving(id);
    if (reading == Reading::off) cancel(tag_of(Operation::receive, id));
  }

  // Closing cancels nothing. It goes through the queue, behind the entries that name the
  // descriptor, so that its number cannot be reused before they have run.
  void close(SocketId id) override {
    if (at(id).receiving) cancel(tag_of(Operation::receive, id));
    if (at(id).awaits_room) cancel(tag_of(Operation::writable, id));
    const int descriptor = forget(id);
    submit({Operation::ignored},
           [&](io_uring_sqe* entry) { io_uring_prep_close(entry, descriptor); });
  }

  io::Handle detach(SocketId id, std::size_t /*home*/) override {
    SWITCHYARD_ASSERT(!at(id).receiving && !at(id).awaits_room);
    return io::Handle{forget(id)};
  }

 private:
  template <typename Prepare>
  void submit(Tag tag, Prepare prepare) {
    io_uring_sqe& entry = queues_.next_entry();
    prepare(&entry);
    entry.user_data = tag.packed();
    if (tag.operation == Operation::ignored) entry.flags |= IOSQE_CQE_SKIP_SUCCESS;
  }

  Tag tag_of(Operation operation, SocketId id) {
    return {operation, static_cast<std::uint32_t>(id), at(id).generation};
  }
  bool is_current(Tag tag) { return at(SocketId{tag.index}).generation == tag.generation; }

  int forget(SocketId id) {
    Socket& socket = at(id);
    static_cast<SocketState&>(socket) = {.generation = (socket.generation + 1) % Tag::kGenerations};
    return socket.descriptor.release();
  }

  void cancel(Tag tag) {
    submit({Operation::ignored},
           [&](io_uring_sqe* entry) { io_uring_prep_cancel64(entry, tag.packed(), 0); });
  }

  void watch_doorbell() {
    submit({Operation::doorbell}, [&](io_uring_sqe* entry) {
      io_uring_prep_poll_multishot(entry, sources_.doorbell, POLLIN);
    });
  }

  void start_accepting(std::uint32_t listener) {
    accepting_[listener] = true;
    submit({Operation::accept, listener}, [&](io_uring_sqe* entry) {
      io_uring_prep_multishot_accept(entry, sources_.listeners[listener], nullptr, nullptr,
                                     SOCK_CLOEXEC);
    });
  }

  void start_receiving(SocketId id) {
    Socket& socket = at(id);
    socket.receiving = socket.reading != Reading::off;
    if (!socket.receiving) return;
    submit(tag_of(Operation::receive, id), [&](io_uring_sqe* entry) {
      io_uring_prep_recv(entry, socket.descriptor.get(), nullptr, 0, 0);
      if (socket.reading == Reading::on) entry->ioprio |= IORING_RECV_MULTISHOT;
      entry->flags |= IOSQE_BUFFER_SELECT;
      entry->buf_group = ReceiveBuffers::kGroup;
    });
  }

  void await_room(SocketId id) {
    at(id).awaits_room = true;
    submit(tag_of(Operation::writable, id), [&](io_uring_sqe* entry) {
      io_uring_prep_poll_add(entry, at(id).descriptor.get(), POLLOUT);
    });
  }

  void collect(Duration wait) {
    queues_.submit_and_wait(wait);
    queues_.reap([&](const Completion& completion) { handle(completion); });
  }

  // Running out of buffers ends a multishot receive. Those wait in line for what the others leave,
  // so that a fast sender cannot starve a quiet one, and start about as many at a time as it
  // serves.
  void restart_starved() {
    const std::size_t count = std::min(restarts_, starved_.size());
    for (std::size_t left = count; left > 0; --left, starved_.pop_front()) {
      if (is_current(starved_.front())) start_receiving(SocketId{starved_.front().index});
    }
    const std::size_t waiting = starved_.size();
    collect({});
    // Those that got nothing keep their place.
    const std::size_t unserved = std::min(starved_.size() - waiting, count);
    for (std::size_t moved = 0; moved < unserved; ++moved) {
      starved_.push_front(starved_.back());
      starved_.pop_back();
    }
    restarts_ = std::min(ran_dry_ ? count - unserved + 2 : 2 * count + 2, kMostRestarts);
  }

  std::size_t reap_sends(std::span<io::Send> sends) {
    std::size_t finished = 0;
    queues_.reap([&](const Completion& completion) {
      const Tag tag = Tag::unpack(completion.tag);
      if (tag.operation != Operation::send) return early_.push_back(completion);
      const int result = completion.result;
      sends[tag.index].sent = result >= 0 ? result : result == -EAGAIN ? 0 : io::Send::kFailed;
      ++finished;
    });
    return finished;
  }

  void handle(const Completion& completion) {
    const Tag tag = Tag::unpack(completion.tag);
    switch (tag.operation) {
      case Operation::receive: return handle_receive(tag, completion);
      case Operation::accept: return handle_accept(tag.index, completion);
      case Operation::doorbell:
        if (completion.is_last()) watch_doorbell();
        return;
      case Operation::writable:
        if (!is_current(tag)) return;
        at(SocketId{tag.index}).awaits_room = false;
        return events_.push_back({.kind = Event::Kind::writable, .socket = SocketId{tag.index}});
      case Operation::ignored:
      case Operation::send: return;
    }
  }

  void handle_receive(Tag tag, const Completion& completion) {
    const Bytes bytes = queues_.buffers().claim(completion.result, completion.flags);
    if (!is_current(tag)) return;
    const SocketId id{tag.index};
    Socket& socket = at(id);
    if (completion.result == -ENOBUFS) {
      ran_dry_ = true;
      return socket.served_in_poll == polls_ ? served_.push_back(tag) : starved_.push_back(tag);
    }
    if (!bytes.empty()) {
      socket.served_in_poll = polls_;
      events_.push_back({.kind = Event::Kind::received, .socket = id, .bytes = bytes});
      if (socket.reading == Reading::once) socket.reading = Reading::off;
    } else if (completion.result != -ECANCELED && completion.result != -EINTR) {
      events_.push_back({.kind = Event::Kind::ended, .socket = id});
      socket.reading = Reading::off;
    }
    // The kernel also ends a multishot receive when the completion queue overflows.
    if (completion.is_last()) start_receiving(id);
  }

  void handle_accept(std::uint32_t index, const Completion& completion) {
    const auto listener = static_cast<std::uint16_t>(index);
    const int result = completion.result;
    if (result >= 0) {
      events_.push_back(
          {.kind = Event::Kind::accepted, .listener = listener, .handle = io::Handle{result}});
    }
    if (!completion.is_last()) return;
    accepting_[listener] = false;
    if (!wants_accepts_) return;
    if (result >= 0 || result == -ECONNABORTED || result == -ECANCELED)
      return start_accepting(listener);
    events_.push_back({.kind = Event::Kind::accept_failed, .listener = listener});
  }

  Queues queues_;
  std::vector<bool> accepting_;
  bool wants_accepts_ = false;
  std::uint32_t polls_ = 0;
  std::deque<Tag> starved_;
  std::vector<Tag> served_;  // Starved in this poll, after they had received something.
  bool ran_dry_ = false;
  std::size_t restarts_ = kMostRestarts;
  std::vector<Completion> early_;  // Reaped among sends, and kept for the next poll.
  std::vector<msghdr> headers_;
};

}  // namespace

Result<std::unique_ptr<io::Transport>> make_transport(io::KernelSources sources,
                                                      BufferUse preferred) {
  auto transport = std::make_unique<UringTransport>(std::move(sources));
  if (const Result<> started = transport->start(preferred); !started) return started.error();
  return std::unique_ptr<io::Transport>(std::move(transport));
}

}  // namespace switchyard::uring
