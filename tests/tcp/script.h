// One host, its user, and peers that a test speaks for. Each step says all that the host must send
// in answer, in the notation of tests/simulator/peer.h, and fails if it sends anything else.
#pragma once

#include <gtest/gtest.h>

#include <map>

#include "tests/simulator/clock.h"
#include "tests/simulator/peer.h"

namespace switchyard::testing {

using namespace std::chrono_literals;
using tcp::Count;
using tcp::Drop;

// What the host must send, and the line of the test that says so.
struct Expected {
  Expected(const char* given = "", const char* in = __builtin_FILE(), int at = __builtin_LINE())
      : text(given), file(in), line(at) {}
  Expected(std::string given, const char* in = __builtin_FILE(), int at = __builtin_LINE())
      : text(std::move(given)), file(in), line(at) {}

  void check(const std::string& sent) const;

  std::string text;
  const char* file;
  int line;
};

// A peer, and what the host's user has seen of its connection.
struct Party : Peer {
  io::SocketId socket() const { return io::SocketId{port}; }
  bool got_stream(std::size_t size) const;

  bool reads = true;  // From the start.
  bool accepted = false;
  std::string received;
  std::size_t written = 0;
  std::size_t writable_events = 0;
  bool ended = false;
};

tcp::Settings usual_host();

class Script {
 public:
  explicit Script(const tcp::Settings& settings = usual_host());
  ~Script();

  // Later steps are about the peer on this port.
  Party& use(std::uint16_t port);

  // These take no time.
  void establish(Duration round_trip = 0ns);
  void send(Bytes line, const Expected& expected);
  void inject(Bytes frame, const Expected& expected);
  void write(std::size_t size, const Expected& expected);
  void read(io::Reading reading, const Expected& expected);
  void finish_sending(const Expected& expected);
  void close(const Expected& expected);
  void connect(const Expected& expected);
  // Runs the host, and returns what it has sent.
  std::string settle();

  void wait(Duration duration, const Expected& expected);
  // Nothing may be sent before `delay`, and this must be by the timers' next tick.
  void after(Duration delay, const Expected& expected);
  std::string pass(Duration duration);

  template <typename Which>
  std::uint64_t count(Which which) {
    return host.counters[which].get();
  }
  Ethernet::Queue& device() { return ethernet_.queue(Ethernet::server); }

 private:
  Random random_{1};
  SimulatedClock clock_;
  Ethernet ethernet_{random_, clock_, {}, {}};
  std::map<std::uint16_t, Party> parties_;

  void run();
  void handle(const io::Event& event);

 public:
  Host host;
  Party* peer;
};

}  // namespace switchyard::testing
