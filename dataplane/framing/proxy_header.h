// Reads the header of HAProxy's PROXY protocol, version 1 or 2. Any thread.
#pragma once

#include <string>

#include "dataplane/base/bytes.h"
#include "dataplane/framing/fault.h"

namespace switchyard::framing {

inline constexpr std::size_t kLargestProxyHeader = 4 * kKiB;

struct ProxyHeader {
  std::size_t size = 0;  // 0: more bytes are needed, or there is a fault.
  std::string client;    // IP:PORT or [IPv6]:PORT. Empty: the proxy speaks for itself.
  LayerFault fault;
};

// `bytes` are all that the connection has sent. kLargestProxyHeader of them always decide.
ProxyHeader read_proxy_header(Bytes bytes);

}  // namespace switchyard::framing
