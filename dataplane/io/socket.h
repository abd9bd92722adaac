// Addresses, and the opening of kernel TCP sockets. These calls may block: not for a shard's loop.
#pragma once

#include <chrono>

#include <cstdint>
#include <string>
#include <string_view>

#include "dataplane/base/descriptor.h"
#include "dataplane/base/result.h"

namespace switchyard::io {

struct Endpoint {
  std::string host;
  std::uint16_t port = 0;

  std::string text() const;
};

// Reads HOST:PORT, or [HOST]:PORT for IPv6.
Result<Endpoint> parse_endpoint(std::string_view text);

struct ListeningSocket {
  Descriptor descriptor;  // Non-blocking; the sockets that it accepts have TCP_NODELAY.
  Endpoint bound;         // Numeric, with the port that the kernel chose in place of 0.
  bool loopback = false;
};

Result<ListeningSocket> listen_on(const Endpoint& endpoint);

// A blocking socket with TCP_NODELAY. A `timeout` bounds connecting, and each later send.
Result<Descriptor> connect_to(const Endpoint& endpoint, std::chrono::milliseconds timeout = {});

// The far end of a connected socket, or "unknown" once it has gone. Does not block.
std::string peer_of(int descriptor);

// Raises this process's descriptor limit as far as it may go, and returns it.
std::uint64_t raise_descriptor_limit();

}  // namespace switchyard::io
