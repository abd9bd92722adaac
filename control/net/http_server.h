// The HTTP/1.1 server of the admin port, on Boost.Asio and Boost.Beast. One I/O thread serves every
// connection, and handlers run on a pool. Any thread.
//
// A connection is active while it sends a request or takes a response. When no more may be active,
// or open, and another client waits, the one whose peer is furthest behind is closed. So idle and
// slow clients cannot lock others out.
#pragma once

#include "control/net/http_exchange.h"
#include "dataplane/api/settings.h"

namespace switchyard::net {

using ServerCertificate = framing::TlsContext::Shared;

// From PEM files. Null when neither is named.
Result<ServerCertificate> load_admin_certificate(const std::string& certificate,
                                                 const std::string& key);

class HttpServer {
 public:
  static constexpr std::size_t kMostActive = 32;

  // Clients wait in the kernel until `serve` is called. With a null certificate it speaks plain
  // HTTP. `most_inactive` more connections may be open: those that are kept alive or deferred.
  HttpServer(io::ListeningSocket socket, ServerCertificate certificate, std::size_t most_inactive);
  ~HttpServer();  // Nobody may hold an exchange by then.

  const io::Endpoint& bound() const { return socket_.bound; }
  bool is_loopback() const { return socket_.loopback; }
  bool speaks_tls() const { return speaks_tls_; }

  // What the handlers use must last until `stop` has returned.
  void serve(HttpHandlers handlers);
  // For later connections.
  void set_certificate(ServerCertificate certificate);
  // Waits until the requests that handlers have been given are answered.
  void stop();

 private:
  class Loop;

  io::ListeningSocket socket_;
  const bool speaks_tls_;
  std::unique_ptr<Loop> loop_;
};

}  // namespace switchyard::net
