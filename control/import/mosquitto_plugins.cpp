// The part of MosquittoConf that finds the password and ACL files, which 2.1 reads through plugins.
#include <fmt/core.h>

#include <algorithm>

#include "control/import/mosquitto_conf.h"

namespace switchyard::import {

Result<> MosquittoConf::add_access_file(const SourceLine& line, std::string_view key,
                                        std::string_view path, Listener* listener) {
  const bool is_acl = key == "acl_file";
  std::optional<SourceLine>& file = is_acl ? acl_file : password_file;
  const std::string resolved = resolve(path).string();
  if (file && file->text != resolved)
    return line.error(
        fmt::format("a second {}: all listeners share one set of users and rules here", key));
  file = {line.place, resolved};
  if (listener != nullptr) {
    (is_acl ? listener->has_acl_file : listener->has_password_file) = true;
  } else {
    (is_acl ? has_global_acl_file_ : has_global_password_file_) = true;
  }
  return {};
}

Result<> MosquittoConf::read_plugin(const SourceLine& line, std::string_view key,
                                    std::string_view value) {
  if (const std::size_t mark = key.find("_opt_"); mark != std::string_view::npos) {
    if (plugins_.empty()) return line.error("this option has no plugin before it");
    const std::string option(key.substr(mark + 5));
    if (!plugins_.back()
             .options.try_emplace(option, SourceLine{line.place, std::string(value)})
             .second &&
        is_one_of(option, {"acl_file", "password_file"}))
      return line.error("the plugin has this option already");
  } else if (key == "plugin_use") {
    const auto used = std::ranges::find(plugins_, take_word(value), &Plugin::name);
    if (used == plugins_.end()) return line.error("no plugin_load has given this name");
    used->listeners.insert(current_index(line));
  } else {
    Plugin& plugin = plugins_.emplace_back(Plugin{.key = std::string(key)});
    if (key == "plugin_load") {
      plugin.name = take_word(value);
    } else if (per_listener_ && key != "global_plugin") {
      plugin.listeners.insert(current_index(line));
    } else {
      plugin.is_global = true;
    }
    plugin.line = {line.place, std::string(value)};
  }
  return {};
}

// Any other plugin is asked before the files, and so may refuse what they grant.
Result<> MosquittoConf::finish_plugin(const Plugin& plugin) {
  const std::string library = std::filesystem::path(plugin.line.text).stem();
  if (library == "mosquitto_persist_sqlite" || (!plugin.is_global && plugin.listeners.empty())) {
    leave_out(plugin.line, plugin.key, "has no equal");
    return {};
  }
  for (const std::string key : {"acl_file", "password_file"}) {
    const auto option = plugin.options.find(key);
    if (library != "mosquitto_" + key || option == plugin.options.end()) continue;
    policy.is_of_2_1 = true;
    const SourceLine& line = option->second;
    Result<> added = plugin.is_global ? add_access_file(line, key, line.text, nullptr) : Result<>();
    for (const std::size_t index : plugin.listeners) {
      if (added) added = add_access_file(line, key, line.text, &listeners_[index]);
    }
    return added;
  }
  constexpr std::string_view kWhy = "has no equal, and may decide who gets access";
  if (plugin.is_global) close_broker(plugin.line, plugin.key, kWhy);
  for (const std::size_t index : plugin.listeners)
    close_listener(listeners_[index], plugin.line, plugin.key, kWhy);
  return {};
}

}  // namespace switchyard::import
