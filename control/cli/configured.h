// The verbs that read a configuration: `serve` and `check`. The main thread only.
#pragma once

#include <string>

#include "control/config/config.h"

namespace switchyard {

struct ServeRequest {
  std::string version;
  std::string file;  // Empty: there is none.
  Overrides overrides;
};

Result<> serve_configured(const ServeRequest& request);

// Prints the listeners of a sound file.
Result<> check(const std::string& file);

}  // namespace switchyard
