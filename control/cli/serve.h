// Runs a broker until SIGTERM or SIGINT. The main thread only.
#pragma once

#include <functional>
#include <thread>

#include "control/config/config.h"

namespace switchyard {

// A broker that is ready.
struct Serving {
  io::Endpoint listener;  // The first.
  io::Endpoint admin;
  std::string admin_token;
};

struct ServeOptions : Config {
  bool is_quiet = false;  // It logs warnings about its start, and then only errors.
  // Starts a thread that runs beside the broker, and is stopped before it.
  std::function<Result<std::jthread>(const Serving&)> companion;
};

// SIGHUP calls `reread` for the options as they now stand. Without one, it ends the broker.
Result<> serve(ServeOptions options, const std::function<Result<ServeOptions>()>& reread);

}  // namespace switchyard
