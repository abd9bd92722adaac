// The generator's connections to the broker, whatever carries them. One thread.
#pragma once

#include <cstddef>
#include <memory>

#include "bench/workload/options.h"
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
  // A number may connect again after `close`.
  virtual Result<> connect(std::size_t connection) = 0;
  // With a reset, which leaves nothing behind. Not from within `poll`.
  virtual void close(std::size_t connection) = 0;
  // Never blocks: it keeps what it cannot send yet. A failure shows in a later `poll`.
  virtual void send(std::size_t connection, Bytes bytes) = 0;
  // Waits up to `patience` for something to happen, and returns how many things did.
  virtual std::size_t poll(Receiver& receiver, Duration patience) = 0;
  // How many handshakes of TLS have resumed a session.
  virtual std::size_t resumptions() const { return 0; }
};

using NetworkResult = Result<std::unique_ptr<Network>>;

// Kernel sockets and epoll.
NetworkResult open_kernel_network(const Workload& workload, const Options& options);
// The broker's own TCP, over DPDK.
NetworkResult open_bypass_network(const Workload& workload, const Options& options);
// TLS, WebSocket or both, over either. The server's certificate is not checked.
NetworkResult add_layers(std::unique_ptr<Network> network, const Workload& workload,
                         const Options& options);

}  // namespace switchyard::bench
