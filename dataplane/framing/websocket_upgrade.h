// Answers the HTTP request that opens a WebSocket (RFC 6455 4.2). Any thread.
#pragma once

#include <string>

#include "dataplane/base/bytes.h"
#include "dataplane/framing/fault.h"

namespace switchyard::framing {

inline constexpr std::size_t kLargestUpgradeRequest = 16 * kKiB;

struct Upgrade {
  std::size_t size = 0;  // Of the request. 0: more bytes are needed, or there is a fault.
  std::string response;  // 101, or with a fault an HTTP error that says what was wrong.
  LayerFault fault;
};

// `bytes` are all that the connection has sent. kLargestUpgradeRequest of them always decide.
Upgrade read_upgrade(Bytes bytes);

}  // namespace switchyard::framing
