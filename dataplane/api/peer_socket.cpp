#include "dataplane/api/peer_socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

namespace switchyard {

PeerSocket::PeerSocket(Descriptor socket, const Context& context, Patience given)
    : patience(given), socket_(std::move(socket)),
      channel_(std::make_unique<layers::Channel>(framing::Layers{.tls = context})) {
  fcntl(socket_.get(), F_SETFL, O_NONBLOCK);
}

Result<PeerSocket> PeerSocket::dial(const io::Endpoint& endpoint, const Context& context,
                                    Patience patience) {
  Result<Descriptor> socket = io::connect_to(endpoint, std::chrono::seconds(1));
  if (!socket) return socket.error();
  PeerSocket connection(std::move(*socket), context, patience);
  if (const framing::LayerFault fault = connection.channel_->pipeline.begin(connection.space_))
    return Error{fault.detail};
  if (Result<> shaken = connection.shake_hands(); !shaken) return shaken.error();
  return connection;
}

Result<PeerSocket> PeerSocket::accept(Descriptor socket, const Context& context,
                                      Patience patience) {
  PeerSocket connection(std::move(socket), context, patience);
  if (Result<> shaken = connection.shake_hands(); !shaken) return shaken.error();
  return connection;
}

Result<> PeerSocket::shake_hands() {
  Result<> outcome = flush();
  while (outcome && !channel_->pipeline.is_established()) outcome = take_record();
  return outcome;
}

Result<> PeerSocket::wait_for(short events) {
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(patience.deadline - SteadyClock().now());
  pollfd watched[] = {{socket_.get(), events, 0}, {patience.stop, POLLIN, 0}};
  if (left.count() <= 0 || poll(watched, std::size(watched), static_cast<int>(left.count())) == 0)
    return Error{"it did not answer in time"};
  if (watched[1].revents != 0) return Error{"the broker is stopping"};
  return {};
}

Result<> PeerSocket::read_exactly(char* to, std::size_t size) {
  while (size != 0) {
    if (Result<> ready = wait_for(POLLIN); !ready) return ready;
    const ssize_t count = recv(socket_.get(), to, size, 0);
    if (count == 0) return Error{"it has closed the connection"};
    if (count < 0 && errno != EAGAIN && errno != EINTR)
      return system_error("the connection has failed", errno);
    to += std::max<ssize_t>(count, 0);
    size -= std::max<ssize_t>(count, 0);
  }
  return {};
}

// RFC 8446, 5.1: a record is its type, a version, and its 16-bit length.
Result<> PeerSocket::take_record() {
  constexpr std::size_t kHeader = 5;
  std::string record(kHeader, '\0');
  if (Result<> read = read_exactly(record.data(), kHeader); !read) return read;
  if (record[1] != 3) return Error{"it does not speak TLS"};
  record.resize(kHeader +
                (static_cast<std::uint8_t>(record[3]) << 8 | static_cast<std::uint8_t>(record[4])));
  if (Result<> read = read_exactly(record.data() + kHeader, record.size() - kHeader); !read)
    return read;
  const framing::LayerFault fault = channel_->pipeline.receive(record, space_);
  Result<> sent = flush();
  if (fault) return Error{std::string(kUnproven) + fault.detail};
  if (channel_->pipeline.peer_has_left()) return Error{"it has closed the connection"};
  return sent;
}

Result<> PeerSocket::flush() {
  for (Bytes rest = space_.wire.bytes(); !rest.empty();) {
    if (Result<> ready = wait_for(POLLOUT); !ready) return ready;
    const ssize_t count = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN && errno != EINTR)
      return system_error("the connection has failed", errno);
    rest.remove_prefix(std::max<ssize_t>(count, 0));
  }
  space_.wire.clear();
  return {};
}

Result<> PeerSocket::send(Bytes message) {
  const auto size = static_cast<std::uint32_t>(message.size());
  const Bytes pieces[] = {bytes_of(size), message};
  if (const framing::LayerFault fault = channel_->pipeline.send(pieces, space_))
    return Error{fault.detail};
  return flush();
}

Result<std::string> PeerSocket::receive(std::size_t most_bytes) {
  constexpr std::size_t kPrefix = sizeof(std::uint32_t);
  for (;;) {
    if (const Bytes bytes = space_.stream.bytes(); bytes.size() >= kPrefix) {
      const auto size = load<std::uint32_t>(bytes.data());
      if (size > most_bytes || bytes.size() > kPrefix + size) return Error{"it has sent too much"};
      if (bytes.size() == kPrefix + size) break;
    }
    if (Result<> taken = take_record(); !taken) return taken.error();
  }
  std::string message(space_.stream.bytes().substr(kPrefix));
  space_.stream.clear();
  return message;
}

}  // namespace switchyard
