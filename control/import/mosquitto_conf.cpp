#include "control/import/mosquitto_conf.h"

#include <fmt/core.h>

#include <algorithm>

#include "control/common/encodings.h"
#include "control/import/other_settings.h"

namespace switchyard::import {
namespace {

struct LimitKey {
  std::string_view theirs;
  std::string_view ours;
  std::uint64_t least;
  std::uint64_t most;
  std::string_view remark = {};
};

constexpr std::string_view kForOneListener =
    "was for one listener, and now limits them all together";
constexpr LimitKey kLimitKeys[] = {
    {"max_packet_size", "max_packet_size", 64, 256 * kMiB},
    {"message_size_limit", "max_packet_size", 64, 256 * kMiB,
     "was for the payload, and now limits the whole packet"},
    {"max_inflight_messages", "max_inflight", 1, 65535},
    {"max_keepalive", "max_keep_alive", 1, 65535},
    {"max_topic_alias", "max_topic_aliases", 0, 65535, kForOneListener},
    {"max_queued_bytes", "max_queue_size", kKiB, 4096 * kMiB},
    {"max_connections", "max_connections", 1, 30'000'000, kForOneListener},
    {"global_max_connections", "max_connections", 1, 30'000'000},
    {"global_max_clients", "max_sessions", 1, 1'000'000'000},
    {"memory_limit", "max_memory", kMiB, INT64_MAX}};

constexpr std::pair<std::string_view, std::string_view> kTlsFiles[] = {
    {"certfile", "certificate"},
    {"keyfile", "key"},
    {"cafile", "client_ca"},
    {"crlfile", "revocation_list"}};

// The value is never repeated, since a bridge's may be a password.
std::string remark_on(const SourceLine& line, std::string_view key, std::string_view why) {
  return fmt::format("{}: {} {}", line.place, in_quotes(key), why);
}

}  // namespace

std::filesystem::path MosquittoConf::resolve(std::string_view path) const {
  std::error_code ignored;
  const bool is_here = std::filesystem::exists(path, ignored);
  return std::filesystem::absolute(is_here ? std::filesystem::path(path) : folder_ / path, ignored);
}

void MosquittoConf::leave_out(const SourceLine& line, std::string_view key, std::string_view why) {
  remarks_.push_back(remark_on(line, key, why));
}

void MosquittoConf::close_listener(Listener& listener, const SourceLine& line, std::string_view key,
                                   std::string_view why) {
  listener.is_left_out = true;
  closed_listeners.push_back(remark_on(line, key, why));
}

void MosquittoConf::close_broker(const SourceLine& line, std::string_view key,
                                 std::string_view why) {
  policy.admits_nobody = true;
  closed_broker.push_back(remark_on(line, key, why));
}

Result<> MosquittoConf::read(std::span<const SourceLine> lines) {
  for (const SourceLine& line : lines) {
    std::string_view value = line.text;
    const std::string_view key = take_word(value);
    if (key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") !=
            std::string_view::npos ||
        value.empty())
      return line.error("expected a setting of mosquitto.conf, and its value");
    if (Result<> done = read_setting(line, key, value); !done) return done;
  }
  for (const Plugin& plugin : plugins_) {
    if (Result<> done = finish_plugin(plugin); !done) return done;
  }
  return finish_listeners();
}

Result<> MosquittoConf::read_setting(const SourceLine& line, std::string_view key,
                                     std::string_view value) {
  policy.is_of_2_1 |= is_new_in_2_1(key);
  if (is_one_of(key, {"password_file", "acl_file"}))
    return add_access_file(line, key, value, per_listener_ ? &current(line) : nullptr);
  if (is_one_of(key, {"plugin", "auth_plugin", "global_plugin", "plugin_load", "plugin_use"}) ||
      key.starts_with("plugin_opt_") || key.starts_with("auth_opt_"))
    return read_plugin(line, key, value);
  for (const auto& [theirs, ours] : kTlsFiles) {
    if (key != theirs) continue;
    current(line).tls[std::string(ours)] = toml_string(resolve(value).string());
    return {};
  }
  // As in Mosquitto, a comment may follow a value, but a path runs to the end of its line.
  value = trimmed(value.substr(0, std::min(value.find(" #"), value.find("\t#"))));
  if (key == "listener") return read_listener(line, value);
  if (is_one_of(key, {"port", "bind_address"})) return read_default_address(line, key, value);
  if (is_one_of(key, {"protocol", "bind_interface", "socket_domain", "tls_version", "ciphers",
                      "ciphers_tls1.3"}))
    return read_transport(line, key, value);
  if (is_one_of(key, {"allow_anonymous", "listener_allow_anonymous", "per_listener_settings",
                      "require_certificate", "use_identity_as_username", "use_subject_as_username",
                      "persistence"})) {
    return read_switch(line, key, value);
  }
  if (key == "persistent_client_expiration") return read_expiry(line, value);
  return read_limit(line, key, value);
}

Result<> MosquittoConf::read_switch(const SourceLine& line, std::string_view key,
                                    std::string_view value) {
  if (!is_one_of(value, {"true", "false", "1", "0"})) return line.error("expected true or false");
  const bool on = is_one_of(value, {"true", "1"});
  if (key == "per_listener_settings") {
    per_listener_ = on;
  } else if (key == "allow_anonymous" && !per_listener_) {
    allow_anonymous_ = on;
  } else if (key.ends_with("allow_anonymous")) {
    current(line).allow_anonymous = on;
  } else if (key == "use_subject_as_username") {
    current(line).subject_as_username = on ? std::optional(line) : std::nullopt;
  } else if (key != "persistence") {
    const std::string ours(key == "require_certificate" ? key : "username_from_certificate");
    current(line).tls[ours] = "true";
    if (!on) current(line).tls.erase(ours);
  } else if (!on) {
    leave_out(line, key, "cannot be turned off: sessions and retained messages are kept on disk");
  }
  return {};
}

// Where several settings make one limit, the least wins.
Result<> MosquittoConf::read_limit(const SourceLine& line, std::string_view key,
                                   std::string_view value) {
  const auto* const limit = std::ranges::find(kLimitKeys, key, &LimitKey::theirs);
  if (limit == std::end(kLimitKeys)) {
    read_other(line, key, value);
    return {};
  }
  const std::optional<std::uint64_t> number = value == "-1" ? 0 : parse_number(value);
  if (!number) return line.error("expected a number");
  if (*number != 0 && *number < limit->least && limit->ours == "max_packet_size") {
    close_broker(line, key, fmt::format("is below {}, the least that can be set", limit->least));
  } else if (*number < limit->least || *number > limit->most) {
    leave_out(
        line, key,
        fmt::format("is outside {} to {}, so the default applies", limit->least, limit->most));
  } else {
    std::uint64_t& kept = limits_.try_emplace(std::string(limit->ours), *number).first->second;
    kept = std::min(kept, *number);
    if (!limit->remark.empty()) leave_out(line, key, limit->remark);
  }
  return {};
}

Result<> MosquittoConf::read_expiry(const SourceLine& line, std::string_view value) {
  constexpr std::string_view kUnits = "shdwmy";
  constexpr std::uint64_t kDay = 86'400;
  constexpr std::uint64_t kSeconds[] = {1, 3600, kDay, 7 * kDay, 30 * kDay, 365 * kDay};
  constexpr std::uint64_t kLongest = 10'000 * kDay;
  const std::size_t unit = kUnits.find(value.back());
  const std::optional<std::uint64_t> count = parse_number(value.substr(0, value.size() - 1));
  if (unit == std::string_view::npos || !count || *count == 0)
    return line.error("expected a number with s, h, d, w, m or y, such as 14d");
  limits_["max_session_expiry"] = std::min(std::min(*count, kLongest) * kSeconds[unit], kLongest);
  return {};
}

void MosquittoConf::read_other(const SourceLine& line, std::string_view key,
                               std::string_view value) {
  if (key == "sys_interval" && parse_number(value).value_or(0) == 0) {
    policy.hides_system_topics = true;
    return;
  }
  switch (restriction_of(key, value)) {
    case Restricts::nothing: return leave_out(line, key, "has no equal");
    case Restricts::listener: return close_listener(current(line), line, key, "has no equal");
    case Restricts::broker:
      return close_broker(
          line, key, is_known_setting(key) ? "has no equal" : "is not in Mosquitto 2.0 or 2.1");
  }
}

std::string MosquittoConf::as_toml() const {
  std::string text = "version = 1\ninitial_rules = \"rules.json\"\n";
  if (!limits_.empty()) text += "\n[limits]\n";
  for (const auto& [key, value] : limits_) {
    text += is_one_of(key, {"max_keep_alive", "max_session_expiry"})
                ? fmt::format("{} = \"{}s\"\n", key, value)
                : fmt::format("{} = {}\n", key, value);
  }
  for (const Listener& listener : listeners_) {
    const io::Endpoint endpoint{listener.host, static_cast<std::uint16_t>(listener.port)};
    text += fmt::format("\n[[listener]]\nlisten = {}\nprotocol = \"{}\"\nallow_anonymous = {}\n",
                        toml_string(endpoint.text()), listener.is_websocket ? "websocket" : "mqtt",
                        listener.allow_anonymous == true && !policy.admits_nobody);
    if (!listener.tls.empty()) text += "\n[listener.tls]\n";
    for (const auto& [key, value] : listener.tls) text += fmt::format("{} = {}\n", key, value);
  }
  return text;
}

}  // namespace switchyard::import
