// Where the broker listens, and what each listener speaks.
#pragma once

#include "dataplane/base/network_range.h"
#include "dataplane/framing/tls_context.h"
#include "dataplane/io/socket.h"
#include "dataplane/tcp/ip/address.h"
#include "matcher/filter.h"

namespace switchyard {

struct ListenerSettings {
  io::Endpoint endpoint;
  matcher::Dialect wildcards = matcher::Dialect::mqtt;
  // Without it, only plain TCP on loopback admits them, and only until there is a user.
  std::optional<bool> allow_anonymous;
  std::vector<NetworkRange> proxy_from;  // With any, only they may connect, and must send PROXY.
  std::optional<framing::TlsSettings> tls;
  bool websocket = false;

  bool is_plain() const { return proxy_from.empty() && !tls && !websocket; }
  // Such as "MQTT over secure WebSocket behind PROXY".
  std::string description() const {
    const std::string carrier = !websocket ? (tls ? " over TLS" : "")
                                : tls      ? " over secure WebSocket"
                                           : " over WebSocket";
    return "MQTT" + carrier + (proxy_from.empty() ? "" : " behind PROXY");
  }
};

struct BypassSettings {
  std::string eal;  // DPDK's own arguments.
  tcp::Attachment attachment;
};

}  // namespace switchyard
