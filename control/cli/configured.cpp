#include "control/cli/configured.h"

#include <fmt/core.h>

#include "control/cli/serve.h"

namespace switchyard {
namespace {

ServeOptions options_of(Config config, const std::string& version) {
  config.broker.version = version;
  return {std::move(config)};
}

}  // namespace

Result<> serve_configured(const ServeRequest& request) {
  Result<Config> running = load_config(request.file, request.overrides);
  if (!running) return running.error();
  return serve(options_of(*running, request.version), [&]() -> Result<ServeOptions> {
    Result<Config> fresh = load_config(request.file, request.overrides);
    if (!fresh) return fresh.error();
    if (Result<> possible = check_reloadable(*running, *fresh); !possible) return possible.error();
    return options_of(*fresh, request.version);
  });
}

Result<> check(const std::string& file) {
  if (file.empty()) return Error{"the file's name is empty"};
  Result<Config> config = load_config(file);
  if (!config) return config.error();
  if (Result<> loaded = check_certificates(*config); !loaded)
    return Error{fmt::format("{}: {}", file, loaded.error().message)};
  for (const ListenerSettings& listener : config->broker.listeners)
    fmt::print("{} on {}\n", listener.description(), listener.endpoint.text());
  return {};
}

}  // namespace switchyard
