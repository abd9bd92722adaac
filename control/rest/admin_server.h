// The HTTP server on the admin port. It answers on threads of its own.
#pragma once

#include <memory>
#include <string>

#include "dataplane/api/broker.h"

namespace switchyard {

class AdminServer {
 public:
  // From here on, connections wait in the kernel until `serve` is called.
  static Result<std::unique_ptr<AdminServer>> listen(const io::Endpoint& endpoint);
  ~AdminServer();

  const io::Endpoint& bound() const { return bound_; }

  // The broker must last until `stop` has returned.
  void serve(Broker& broker, std::string token);
  void stop();

 private:
  class Http;

  explicit AdminServer(io::ListeningSocket socket);

  io::Endpoint bound_;
  std::unique_ptr<Http> http_;
};

}  // namespace switchyard
