// The generator's connections to the broker, whatever carries them. One thread.
#pragma once

#include <cstddef>
#include <memory>

#include "bench/load/options.h"
#include "dataplane/base/bytes.h"
#include "dataplane/base/result.h"
#include "dataplane/base/time.h"
#include "dataplane/io/socket.h"

namespace switchyard::bench {

class Receiver {
 public:
  virtual ~Receiver() = default;
  // Returns how many bytes it used. The rest come again, in front of the next to arrive.
  virtual std::size_t on_bytes(std::size_t connection, Bytes bytes) = 0;
  virtual void on_closed(std::size_t connection, const Error& cause) = 0;
};

class Network {
 public:
  virtual ~Network() = default;
  // Connections are numbered from 0 in the order of these calls.
  virtual Result<> connect() = 0;
  // Never blocks: it keeps what it cannot send yet. A failure shows in a later `poll`.
  virtual void send(std::size_t connection, Bytes bytes) = 0;
  // Waits up to `patience` for something to happen, and returns how many things did.
  virtual std::size_t poll(Receiver& receiver, Duration patience) = 0;
};

// Kernel sockets and epoll. The first connections are the subscribers'.
Result<std::unique_ptr<Network>> open_kernel_network(const Options& options,
                                                     std::size_t subscribers,
                                                     std::size_t connections);
// The broker's own TCP, over DPDK.
Result<std::unique_ptr<Network>> open_bypass_network(const Options& options,
                                                     std::size_t connections);
// TLS over either, with no check of the server's certificate. A NATS server first sends a line in
// the clear, which `awaits_line` skips.
Result<std::unique_ptr<Network>> add_tls(std::unique_ptr<Network> network, bool awaits_line);

}  // namespace switchyard::bench
