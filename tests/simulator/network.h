// A network in memory, which splits and delays bytes by a seed. One thread runs all of it.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "dataplane/io/transport.h"
#include "tests/support/random.h"

namespace switchyard::testing {

// One connection. Its client works on these fields directly.
struct Wire {
  std::string to_broker;
  std::string to_client;
  std::size_t window_bytes = 64 * kKiB;  // The most that `to_client` holds.
  bool client_closed = false;
  bool broker_finished = false;  // It will send nothing more.
  bool broker_closed = false;
  // Only TCP tells these from a close.
  bool client_finished = false;
  bool client_reset = false;
};

class Network {
 public:
  explicit Network(Random& random) : random_(random) {}

  // The next shard to poll accepts it.
  std::shared_ptr<Wire> connect() {
    auto [handle, wire] = open();
    unaccepted_.push_back(handle);
    return wire;
  }
  // For a connection that a shard is handed.
  std::pair<io::Handle, std::shared_ptr<Wire>> open() {
    const io::Handle handle{static_cast<std::int64_t>(wires_.size())};
    return {handle, wires_.emplace_back(std::make_shared<Wire>())};
  }

  // The broker has gone. What it had sent may still arrive.
  void break_all() {
    for (const auto& wire : wires_) wire->broker_closed = wire->broker_finished = true;
    unaccepted_.clear();
  }
  // For whoever carries the wires in place of a SimulatedTransport.
  bool has_unaccepted() const { return !unaccepted_.empty(); }
  std::shared_ptr<Wire> accept() {
    const io::Handle handle = unaccepted_.front();
    unaccepted_.pop_front();
    return wires_[static_cast<std::size_t>(handle)];
  }

  bool splits = true;  // Whether receives and sends are cut short at random.

 private:
  friend class SimulatedTransport;

  Random& random_;
  std::vector<std::shared_ptr<Wire>> wires_;
  std::deque<io::Handle> unaccepted_;
};

// Asserts that the shard keeps to the transport's rules.
class SimulatedTransport final : public io::Transport {
 public:
  explicit SimulatedTransport(Network& network) : network_(network) {}

  // Whether a real transport would wake its shard.
  bool has_events() const;

  std::span<const io::Event> poll(Duration wait) override;
  void send(std::span<io::Send> sends) override;
  void accept(bool on) override { accepting_ = on; }
  void open(io::SocketId id, io::Handle handle) override;
  void read(io::SocketId id, io::Reading reading) override;
  void finish_sending(io::SocketId id) override { sockets_.at(id).wire->broker_finished = true; }
  void close(io::SocketId id) override;
  io::Handle detach(io::SocketId id, std::size_t home) override;
  void discard(io::Handle handle) override;
  std::string peer_of(io::SocketId /*id*/) override { return "192.0.2.1:1"; }

 private:
  struct Socket {
    io::Handle handle;
    Wire* wire;
    io::Reading reading = io::Reading::off;
    bool receive_under_way = false;  // As with io_uring, one more may come after reading stops.
    bool awaits_room = false;
    bool ended = false;

    bool is_readable() const {
      return (reading != io::Reading::off || receive_under_way) && !ended &&
             (!wire->to_broker.empty() || wire->client_closed);
    }
    bool is_writable() const {
      return awaits_room && (wire->client_closed || wire->to_client.size() < wire->window_bytes);
    }
  };

  std::size_t cut(std::size_t size);
  void receive(io::SocketId id, Socket& socket);

  Network& network_;
  bool accepting_ = false;
  std::map<io::SocketId, Socket> sockets_;
  std::vector<io::Event> events_;
  std::deque<std::vector<char>> received_;  // Each of its exact size, so that an overrun shows.
};

}  // namespace switchyard::testing
