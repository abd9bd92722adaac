// A workload's clients: connects them, keeps them alive and reads what they receive. One thread.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/load/checker.h"
#include "bench/load/protocol.h"
#include "bench/network/network.h"

namespace switchyard::bench {

// A stretch of a run.
struct Phase {
  std::string_view name;
  // Sends whatever may be sent now, and returns whether the phase is over.
  std::function<bool(Instant now)> advance;
  // How far it has come, for the progress line and for the error when it stalls.
  std::function<std::string()> status;
  bool never_sleeps = false;
};

class Fleet final : private Receiver {
 public:
  Fleet(const Workload& workload, const Options& options, Protocol& protocol, Network& network);
  Fleet(const Fleet&) = delete;
  ~Fleet() override;

  // Connects clients, in the order of their numbers, until the broker has accepted `total`.
  Result<> connect(std::size_t total);
  // Has every client leave, and waits for the broker to close. They may then connect again.
  Result<> disconnect();
  // Ends the workload's persistent sessions, and with `removes_retained` removes its retained
  // messages. No client may be connected.
  Result<> clear_broker(bool removes_retained);
  // Fails on the first fault of any client, and when the broker is silent for the timeout.
  Result<> run(const Phase& phase);
  // Sends nothing for a while, and fails if anything that arrives is wrong.
  Result<> rest(Duration duration);

  void send(std::size_t client, Bytes bytes) {
    network_.send(client, bytes);
    ++activity_;
  }
  // A silence in which nothing is awaited is no stall.
  void note_idle() { ++activity_; }
  Instant now() const { return clock_.now(); }

  const Workload& workload() const { return workload_; }
  const Options& options() const { return options_; }
  const Network& network() const { return network_; }
  const Protocol& protocol() const { return protocol_; }
  const Topics& topics() const { return topics_; }
  const Session& session(std::size_t client) const { return sessions_[client]; }
  Checker& checker() { return checker_; }
  std::vector<std::string> filters_of(std::size_t subscriber) const;

 private:
  std::size_t on_bytes(std::size_t client, Bytes bytes) override;
  void on_closed(std::size_t client, const Error& cause) override;
  void fail(std::size_t client, const Error& cause);
  std::string client_id(std::size_t client) const;
  void send_to_all(Bytes bytes);
  void keep_alive(Instant now);

  const Workload& workload_;
  const Options& options_;
  Protocol& protocol_;
  Network& network_;
  SteadyClock clock_;
  Topics topics_;
  Checker checker_;

  std::vector<Session> sessions_;
  std::size_t accepted_ = 0;
  std::size_t closed_ = 0;  // Of those that are leaving.
  bool is_clearing_ = false;
  std::string reply_;
  std::optional<Error> failure_;
  std::uint64_t activity_ = 0;  // Grows with all traffic but pings, which must not hide a stall.
  Duration keep_alive_ = kKeepAlive;
  Instant last_ping_ = clock_.now();
};

}  // namespace switchyard::bench
