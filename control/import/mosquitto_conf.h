// Reads a mosquitto.conf, and writes the equal switchyard.toml. It never gives more access than
// Mosquitto would: what a setting restricts is closed if the setting cannot be carried over.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>

#include "control/import/equal_rules.h"

namespace switchyard::import {

class MosquittoConf {
 public:
  // Relative paths are from the working folder, as in Mosquitto, or else from `folder`.
  MosquittoConf(std::filesystem::path folder, Remarks& remarks)
      : folder_(std::move(folder)), remarks_(remarks) {}

  // The lines of the files that `include_dir` names must be in place already.
  Result<> read(std::span<const SourceLine> lines);
  std::filesystem::path resolve(std::string_view path) const;

  std::string as_toml() const;

  std::optional<SourceLine> password_file;  // With the path as its text.
  std::optional<SourceLine> acl_file;
  Policy policy;
  // The lines for which a listener is left out, and those for which nobody is admitted.
  Remarks closed_listeners;
  Remarks closed_broker;

 private:
  struct Listener {
    std::string place;  // Empty for a default listener that no line has touched.
    std::string host;
    std::uint64_t port = 1883;
    bool is_websocket = false;
    std::optional<bool> allow_anonymous;
    std::map<std::string, std::string> tls;  // Keys of [listener.tls], with their values in TOML.
    std::string domain;                      // "ipv4", "ipv6" or nothing.
    bool is_on_loopback = false;
    std::map<std::string, std::string> ciphers;  // They mean nothing without TLS.
    std::optional<SourceLine> subject_as_username;
    bool has_password_file = false;
    bool has_acl_file = false;
    bool is_left_out = false;
  };

  struct Plugin {
    SourceLine line;  // With the path of its library as its text.
    std::string key;
    std::string name;  // By which `plugin_use` knows it.
    bool is_global = false;
    std::set<std::size_t> listeners;
    std::map<std::string, SourceLine> options;  // With the value as its text.
  };

  // In mosquitto_conf.cpp.
  Result<> read_setting(const SourceLine& line, std::string_view key, std::string_view value);
  Result<> read_switch(const SourceLine& line, std::string_view key, std::string_view value);
  Result<> read_limit(const SourceLine& line, std::string_view key, std::string_view value);
  Result<> read_expiry(const SourceLine& line, std::string_view value);
  void read_other(const SourceLine& line, std::string_view key, std::string_view value);
  void leave_out(const SourceLine& line, std::string_view key, std::string_view why);
  void close_listener(Listener& listener, const SourceLine& line, std::string_view key,
                      std::string_view why);
  void close_broker(const SourceLine& line, std::string_view key, std::string_view why);

  // In mosquitto_listeners.cpp.
  std::size_t current_index(const SourceLine& line);
  Listener& current(const SourceLine& line) { return listeners_[current_index(line)]; }
  Result<> read_listener(const SourceLine& line, std::string_view value);
  Result<> read_default_address(const SourceLine& line, std::string_view key,
                                std::string_view value);
  Result<> read_transport(const SourceLine& line, std::string_view key, std::string_view value);
  Result<> finish_listeners();
  void finish_address(Listener& listener);
  void finish_tls(Listener& listener);
  void finish_logins(Listener& listener);

  // In mosquitto_plugins.cpp.
  Result<> read_plugin(const SourceLine& line, std::string_view key, std::string_view value);
  Result<> finish_plugin(const Plugin& plugin);
  // For every listener, if `listener` is null.
  Result<> add_access_file(const SourceLine& line, std::string_view key, std::string_view path,
                           Listener* listener);

  const std::filesystem::path folder_;
  Remarks& remarks_;
  // The first is the default listener, which no `listener` line makes.
  std::vector<Listener> listeners_{1};
  // By file, the listener that its next setting is for. Nothing: that depends on the version.
  std::map<std::string, std::optional<std::size_t>> current_;
  bool has_default_address_ = false;
  bool per_listener_ = false;
  bool has_global_password_file_ = false;
  bool has_global_acl_file_ = false;
  std::optional<bool> allow_anonymous_;
  std::vector<Plugin> plugins_;
  std::map<std::string, std::uint64_t> limits_;
};

}  // namespace switchyard::import
