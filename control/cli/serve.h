// Runs a broker until SIGTERM or SIGINT. The main thread only.
#pragma once

#include <filesystem>
#include <functional>
#include <thread>
#include <vector>

#include "control/config/cluster_settings.h"

namespace switchyard {

// A broker that is ready.
struct Serving {
  io::Endpoint listener;  // The first.
  io::Endpoint admin;
  std::string admin_token;
};

struct ServeOptions {
  BrokerSettings broker;  // Without its CPUs, which come from the next two.
  std::vector<unsigned> cpus;
  std::size_t shards = 0;
  io::Endpoint admin{"127.0.0.1", 8383};
  std::filesystem::path admin_certificate;  // With its key, PEM files. Empty: no TLS.
  std::filesystem::path admin_key;
  std::filesystem::path data_folder = "./switchyard-data";
  std::filesystem::path initial_rules;  // A document to apply to a store that has never changed.
  ClusterSettings cluster;
  bool is_quiet = false;  // It logs warnings about its start, and then only errors.
  // Starts a thread that runs beside the broker, and is stopped before it.
  std::function<Result<std::jthread>(const Serving&)> companion;
};

// SIGHUP calls `reread` for the options as they now stand. Without one, it ends the broker.
Result<> serve(ServeOptions options, const std::function<Result<ServeOptions>()>& reread);

}  // namespace switchyard
