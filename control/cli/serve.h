// Runs a broker until SIGTERM or SIGINT. The main thread only.
#pragma once

#include <filesystem>
#include <vector>

#include "dataplane/api/settings.h"

namespace switchyard {

struct ServeOptions {
  BrokerSettings broker;  // Without its CPUs, which come from the next two.
  std::vector<unsigned> cpus;
  std::size_t shards = 0;
  io::Endpoint admin{"127.0.0.1", 8383};
  std::filesystem::path data_folder = "./switchyard-data";
};

Result<> serve(ServeOptions options);

}  // namespace switchyard
