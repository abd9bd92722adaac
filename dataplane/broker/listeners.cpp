#include "dataplane/broker/listeners.h"

#include <fmt/core.h>

namespace switchyard {

Result<layers::Listeners> load_layers(std::span<const ListenerSettings> listeners) {
  layers::Listeners loaded;
  for (const ListenerSettings& listener : listeners) {
    loaded.push_back({listener.proxy_from, nullptr, listener.websocket});
    if (!listener.tls) continue;
    Result<framing::TlsContext::Shared> context = framing::TlsContext::for_server(*listener.tls);
    if (!context)
      return Error{
          fmt::format("listener {}: {}", listener.endpoint.text(), context.error().message)};
    loaded.back().tls = *context;
  }
  return loaded;
}

// Any web page can reach a WebSocket on loopback, and a proxy brings clients from anywhere.
ListenerRules rules_of(const ListenerSettings& listener, bool is_loopback) {
  if (listener.allow_anonymous)
    return {listener.wildcards, *listener.allow_anonymous ? Anonymous::always : Anonymous::never};
  return {listener.wildcards,
          is_loopback && listener.is_plain() ? Anonymous::until_first_user : Anonymous::never};
}

}  // namespace switchyard
