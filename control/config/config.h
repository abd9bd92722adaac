// A node's own settings, from a TOML file and from the flags that override it.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "control/config/cluster_settings.h"

namespace switchyard {

struct Config {
  BrokerSettings broker;  // Without its CPUs, which come from the next two.
  std::vector<unsigned> cpus;
  std::size_t shards = 0;
  io::Endpoint admin{"127.0.0.1", 8383};
  std::string admin_certificate;  // With its key, PEM files. Empty: no TLS.
  std::string admin_key;
  std::filesystem::path data_folder = "./switchyard-data";
  std::filesystem::path initial_rules;  // A document to apply to a store that has never changed.
  ClusterSettings cluster;

  // What was written for each setting that a reload cannot change, by the name that errors give it.
  std::map<std::string, std::string> fixed;
};

struct Overrides {
  std::map<std::string, std::string> values;  // By the setting's key, such as "limits.overflow".
  std::vector<std::string> listen;            // Any replaces the file's listeners.
};

// Each error is one line, which begins with the file and the line where those are the cause.
// An empty path stands for no file.
Result<Config> load_config(const std::filesystem::path& path, const Overrides& overrides = {});
// `path` is for errors and for relative paths, and no file is opened.
Result<Config> parse_config(std::string_view text, const std::filesystem::path& path,
                            const Overrides& overrides = {});

// Loads every certificate, key and revocation list.
Result<> check_certificates(const Config& config);
// Names the settings that differ and need a restart.
Result<> check_reloadable(const Config& running, const Config& fresh);

}  // namespace switchyard
