#include "control/import/mosquitto_conf.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "control/rules/encodings.h"

namespace switchyard::import {
namespace {

struct LimitKey {
  std::string_view theirs;
  std::string_view ours;
  std::uint64_t least;
  std::uint64_t most;
};

constexpr LimitKey kLimitKeys[] = {{"max_packet_size", "max_packet_size", 64, 256 * kMiB},
                                   {"max_inflight_messages", "max_inflight", 1, 65535},
                                   {"max_keepalive", "max_keep_alive", 1, 65535},
                                   {"max_topic_alias", "max_topic_aliases", 0, 65535},
                                   {"max_queued_bytes", "max_queue_size", kKiB, 4096 * kMiB},
                                   {"max_connections", "max_connections", 1, 30'000'000}};

constexpr std::pair<std::string_view, std::string_view> kTlsFiles[] = {
    {"certfile", "certificate"},
    {"keyfile", "key"},
    {"cafile", "client_ca"},
    {"crlfile", "revocation_list"}};

bool is_among(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

std::optional<std::uint64_t> number_in(std::string_view text) {
  std::uint64_t number = 0;
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure != std::errc{} || stop != text.data() + text.size()) return {};
  return number;
}

// Unlike `in_quotes`, it keeps every character. A byte that is not UTF-8 becomes U+FFFD.
std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::size_t size = utf8_character_size(text);
    const auto first = static_cast<unsigned char>(text[0]);
    if (size == 0 || first < ' ' || first == 0x7F) {
      quoted += fmt::format("\\u{:04X}", size == 0 ? 0xFFFD : first);
    } else {
      if (first == '"' || first == '\\') quoted += '\\';
      quoted += text.substr(0, size);
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return quoted + '"';
}

}  // namespace

std::filesystem::path MosquittoConf::resolve(std::string_view path) const {
  std::error_code ignored;
  const bool is_here = std::filesystem::exists(path, ignored);
  return std::filesystem::absolute(is_here ? std::filesystem::path(path) : folder_ / path, ignored);
}

// The value is never repeated, since a bridge's may be a password.
void MosquittoConf::leave_out(const Line& line, std::string_view key, std::string_view why) {
  remarks_.push_back(fmt::format("{}: {} {}", line.place, in_quotes(key), why));
}

MosquittoConf::Listener& MosquittoConf::current(const Line& line) {
  has_default_listener_ |= listeners_.empty();
  return listeners_.empty() ? listeners_.emplace_back(Listener{line.place}) : listeners_.back();
}

Result<> MosquittoConf::read(std::span<const Line> lines) {
  for (const Line& line : lines) {
    std::string_view value = line.text;
    const std::string_view key = take_word(value);
    if (key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") !=
            std::string_view::npos ||
        value.empty())
      return line.error("expected a setting of mosquitto.conf, and its value");
    if (Result<> done = read_setting(line, key, value); !done) return done;
  }
  return finish();
}

Result<> MosquittoConf::read_setting(const Line& line, std::string_view key,
                                     std::string_view value) {
  if (is_among(key, {"password_file", "acl_file"})) return read_access_file(line, key, value);
  for (const auto& [theirs, ours] : kTlsFiles) {
    if (key != theirs) continue;
    current(line).tls[std::string(ours)] = toml_string(resolve(value).string());
    return {};
  }
  // As in Mosquitto, a comment may follow a value, but a path runs to the end of its line.
  value = trimmed(value.substr(0, std::min(value.find(" #"), value.find("\t#"))));
  if (key == "listener") return read_listener(line, value);
  if (is_among(key, {"allow_anonymous", "per_listener_settings", "require_certificate",
                     "use_identity_as_username", "use_subject_as_username", "persistence"})) {
    return read_switch(line, key, value);
  }
  if (is_among(key, {"port", "bind_address"})) {
    if (!std::exchange(has_default_listener_, true))
      listeners_.insert(listeners_.begin(), {line.place});
    is_local_only_ = false;
    has_default_address_ = true;
    if (key == "bind_address") listeners_[0].host = value;
    if (key == "port") listeners_[0].port = number_in(value).value_or(0);
    if (listeners_[0].port == 0 || listeners_[0].port > UINT16_MAX)
      return line.error("expected a port from 1 to 65535");
  } else if (key == "protocol") {
    if (!is_among(value, {"mqtt", "websockets"})) return line.error("expected mqtt or websockets");
    current(line).is_websocket = value == "websockets";
  } else if (key == "tls_version" && is_among(value, {"tlsv1.2", "tlsv1.3"})) {
    current(line).tls["min_version"] = toml_string(value.substr(4));
  } else if (is_among(key, {"psk_hint", "mount_point"})) {
    current(line).is_left_out = true;
    leave_out(line, key, "has no equal, and its listener is left out, since access would differ");
  } else if (is_among(key, {"plugin", "auth_plugin"})) {
    has_plugin = true;
    leave_out(
        line, key,
        "has no equal, and may have decided access: only what an acl_file grants is permitted");
  } else if (is_among(key, {"clientid_prefixes", "use_username_as_clientid"})) {
    leave_out(line, key, "has no equal, so access may differ: see connect.client_id in a profile");
  } else {
    return read_limit(line, key, value);
  }
  return {};
}

Result<> MosquittoConf::read_listener(const Line& line, std::string_view value) {
  const std::optional<std::uint64_t> port = number_in(take_word(value));
  if (!port || *port > UINT16_MAX) return line.error("expected a port from 1 to 65535");
  is_local_only_ = false;
  listeners_.push_back({line.place, std::string(take_word(value)), *port});
  listeners_.back().is_left_out = *port == 0;
  if (*port == 0) leave_out(line, "listener", "is a Unix socket, which has no equal");
  return {};
}

Result<> MosquittoConf::read_switch(const Line& line, std::string_view key,
                                    std::string_view value) {
  if (!is_among(value, {"true", "false", "1", "0"})) return line.error("expected true or false");
  const bool on = is_among(value, {"true", "1"});
  if (key == "per_listener_settings") {
    per_listener_ = on;
  } else if (key == "allow_anonymous" && !per_listener_) {
    allow_anonymous_ = on;
  } else if (key == "allow_anonymous") {
    current(line).allow_anonymous = on;
  } else if (on && key == "require_certificate") {
    current(line).tls["require_certificate"] = "true";
  } else if (on && key == "use_identity_as_username") {
    current(line).tls["username_from_certificate"] = "true";
  } else if (on && key == "use_subject_as_username") {
    leave_out(line, key, "has no equal: a certificate can give only its common name");
  } else if (!on && key == "persistence") {
    leave_out(line, key, "cannot be turned off: sessions and retained messages are kept on disk");
  }
  return {};
}

Result<> MosquittoConf::read_limit(const Line& line, std::string_view key, std::string_view value) {
  const auto* const limit = std::find_if(std::begin(kLimitKeys), std::end(kLimitKeys),
                                         [&](const LimitKey& each) { return each.theirs == key; });
  if (limit == std::end(kLimitKeys)) {
    leave_out(line, key, "has no equal");
    return {};
  }
  const std::optional<std::uint64_t> number = value == "-1" ? 0 : number_in(value);
  if (!number) return line.error("expected a number");
  if (*number < limit->least || *number > limit->most) {
    leave_out(
        line, key,
        fmt::format("is outside {} to {}, so the default applies", limit->least, limit->most));
  } else if (is_among(key, {"max_connections", "max_topic_alias"}) && listeners_.size() > 1) {
    leave_out(line, key, "is for one listener, and limits here are for the whole broker");
  } else {
    limits_[std::string(limit->ours)] =
        key == "max_keepalive" ? fmt::format("\"{}s\"", *number) : std::to_string(*number);
  }
  return {};
}

Result<> MosquittoConf::read_access_file(const Line& line, std::string_view key,
                                         std::string_view value) {
  std::optional<Line>& file = key == "acl_file" ? acl_file : password_file;
  const std::string path = resolve(value).string();
  if (file && file->text != path)
    return line.error(
        fmt::format("a second {}: all listeners share one set of users and rules here", key));
  file = {line.place, path};
  if (per_listener_)
    (key == "acl_file" ? current(line).has_acl_file : current(line).has_password_file) = true;
  return {};
}

Result<> MosquittoConf::finish() {
  // Settings before the first `listener` line make none of their own.
  if (listeners_.size() > 1 && has_default_listener_ && !has_default_address_)
    listeners_.erase(listeners_.begin());
  if (is_local_only_) {
    current({}).host = "127.0.0.1";
    if (!allow_anonymous_ && password_file)
      leave_out(*password_file, "password_file",
                "now keeps anonymous clients out, even on loopback");
    allow_anonymous_ = allow_anonymous_.value_or(!password_file);
  }
  for (Listener& listener : listeners_) {
    const Line line{listener.place};
    auto& tls = listener.tls;
    if (listener.is_left_out) continue;
    if (!tls.contains("certificate")) tls.clear();
    if (!tls.contains("require_certificate")) {
      for (const char* key : {"client_ca", "revocation_list", "username_from_certificate"})
        tls.erase(key);
    } else if (!tls.contains("client_ca")) {
      return line.error(
          "this listener requires certificates, and needs a cafile: join capath's files into one");
    }
    has_certified_names |= tls.contains("username_from_certificate");
    if (per_listener_ &&
        ((acl_file && !listener.has_acl_file) || (password_file && !listener.has_password_file)))
      leave_out(line, "listener", "now has the users and rules of the other listeners");
    if (listener.host.empty()) leave_out(line, "listener", "is on IPv4 alone: add [::] for IPv6");
  }
  if (std::all_of(listeners_.begin(), listeners_.end(),
                  [](const Listener& each) { return each.is_left_out; }))
    return Error{listeners_[0].place + ": no listener can be carried over"};
  return {};
}

std::string MosquittoConf::as_toml() const {
  std::string text = "version = 1\ninitial_rules = \"rules.json\"\n";
  const auto add_table = [&](std::string_view name,
                             const std::map<std::string, std::string>& keys) {
    if (!keys.empty()) text += fmt::format("\n[{}]\n", name);
    for (const auto& [key, value] : keys) text += fmt::format("{} = {}\n", key, value);
  };
  add_table("limits", limits_);
  for (const Listener& listener : listeners_) {
    if (listener.is_left_out) continue;
    const io::Endpoint endpoint{listener.host.empty() ? "0.0.0.0" : listener.host,
                                static_cast<std::uint16_t>(listener.port)};
    text += fmt::format("\n[[listener]]\nlisten = {}\nprotocol = \"{}\"\nallow_anonymous = {}\n",
                        toml_string(endpoint.text()), listener.is_websocket ? "websocket" : "mqtt",
                        listener.allow_anonymous.value_or(allow_anonymous_.value_or(false)));
    add_table("listener.tls", listener.tls);
  }
  return text;
}

}  // namespace switchyard::import
