// Every setting, defined once for its key in the file and for its flag.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "control/config/config.h"

namespace switchyard {

// A configuration while it is being read.
struct ConfigDraft {
  Config config;
  ListenerSettings defaults;  // What every listener starts from.
  bool uses_dpdk = false;
  BypassSettings bypass;

  // The one that is being read.
  ListenerSettings& listener() { return config.broker.listeners.back(); }
};

enum class ValueKind : std::uint8_t {
  text,
  path,      // Text. In a file, it is relative to the file's folder.
  number,    // An integer.
  quantity,  // An integer or text.
  boolean,   // Its flag takes no value.
  list,      // One value, or an array. It is read as its items with commas between them.
};

// How a setting's text is read, and where it goes.
struct SettingValue {
  ValueKind kind;
  std::string type_name;
  std::string default_text;
  std::function<Result<>(ConfigDraft&, std::string_view)> apply;
};

struct Setting {
  std::string key;   // With its table: "limits.overflow", "listener.tls.key".
  std::string flag;  // Empty: it has none.
  SettingValue value;
  std::string help;
  bool reloads = false;
};

inline constexpr std::string_view kListenerTable = "listener";

std::span<const Setting> all_settings();
// Null for an unknown key.
const Setting* find_setting(std::string_view key);

}  // namespace switchyard
