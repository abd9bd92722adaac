// `switchyard demo`: a broker with a simulated fleet, until a signal ends it. The main thread only.
#pragma once

#include <optional>
#include <string>

#include "dataplane/api/settings.h"

namespace switchyard {

struct DemoRequest {
  std::string version;
  // Without them, the usual ports if they are free, and else any.
  std::optional<io::Endpoint> listen;
  std::optional<io::Endpoint> admin;
};

Result<> run_demo(const DemoRequest& request);

}  // namespace switchyard
