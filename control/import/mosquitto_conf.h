// Reads a mosquitto.conf, and writes the equal switchyard.toml.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "control/import/lines.h"

namespace switchyard::import {

class MosquittoConf {
 public:
  // Relative paths are from the working folder, as in Mosquitto, or else from `folder`.
  MosquittoConf(std::filesystem::path folder, Remarks& remarks)
      : folder_(std::move(folder)), remarks_(remarks) {}

  // The lines of the files that `include_dir` names must be in place already.
  Result<> read(std::span<const Line> lines);
  std::filesystem::path resolve(std::string_view path) const;

  std::string as_toml() const;

  std::optional<Line> password_file;  // With the path as its text.
  std::optional<Line> acl_file;
  bool has_certified_names = false;
  bool has_plugin = false;

 private:
  struct Listener {
    std::string place;
    std::string host;
    std::uint64_t port = 1883;
    bool is_websocket = false;
    std::optional<bool> allow_anonymous;
    std::map<std::string, std::string> tls;  // Keys of [listener.tls], with their values in TOML.
    bool has_password_file = false;
    bool has_acl_file = false;
    bool is_left_out = false;
  };

  Listener& current(const Line& line);
  Result<> read_setting(const Line& line, std::string_view key, std::string_view value);
  Result<> read_listener(const Line& line, std::string_view value);
  Result<> read_switch(const Line& line, std::string_view key, std::string_view value);
  Result<> read_limit(const Line& line, std::string_view key, std::string_view value);
  Result<> read_access_file(const Line& line, std::string_view key, std::string_view value);
  Result<> finish();
  void leave_out(const Line& line, std::string_view key, std::string_view why);

  const std::filesystem::path folder_;
  Remarks& remarks_;
  std::vector<Listener> listeners_;
  bool has_default_listener_ = false;  // The first, which no `listener` line made.
  bool has_default_address_ = false;
  bool is_local_only_ = true;
  bool per_listener_ = false;
  std::optional<bool> allow_anonymous_;
  std::map<std::string, std::string> limits_;
};

}  // namespace switchyard::import
