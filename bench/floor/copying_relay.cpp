#include <sys/socket.h>

#include <cerrno>
#include <string>
#include <unordered_map>
#include <vector>

#include "bench/floor/relay.h"
#include "bench/workload/relay_greeting.h"

namespace switchyard::bench {
namespace {

struct Channel {
  std::vector<int> subscribers;
};

struct Connection {
  Descriptor socket;
  Channel* channel = nullptr;  // Null until the greeting has come.
  std::size_t message_bytes = 0;
  std::string unfinished;
};

class CopyingRelay final : public Relay {
  void open(Descriptor socket) override {
    const std::size_t number = socket.get();
    if (connections_.size() <= number) connections_.resize(number + 1);
    connections_[number].socket = std::move(socket);
  }

  // Reads for one channel gather in one buffer, which stays in the cache, and leave in one write.
  void read(int socket) override {
    Connection& connection = connections_[socket];
    if (connection.channel != gathering_ || gathered_bytes_ >= kRelayReadBytes) pass_on();
    gathering_ = connection.channel;
    const std::size_t kept = connection.unfinished.size();
    if (const std::size_t needed = gathered_bytes_ + kept + kRelayReadBytes;
        buffer_.size() < needed) {
      buffer_.resize(needed);
    }
    char* const start = buffer_.data() + gathered_bytes_;
    const ssize_t got = recv(connection.socket.get(), put(start, connection.unfinished),
                             kRelayReadBytes, MSG_DONTWAIT);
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

  Result<> flush() override {
    pass_on();
    return {};
  }

  void pass_on() {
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

  std::vector<Connection> connections_;  // By descriptor.
  std::unordered_map<std::uint32_t, Channel> channels_;
  std::vector<char> buffer_;
  Channel* gathering_ = nullptr;
  std::size_t gathered_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Relay> make_copying_relay() { return std::make_unique<CopyingRelay>(); }

}  // namespace switchyard::bench
