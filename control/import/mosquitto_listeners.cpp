// The part of MosquittoConf that makes the listeners.
#include <algorithm>

#include "control/import/mosquitto_conf.h"

namespace switchyard::import {
namespace {

std::string file_of(const SourceLine& line) { return line.place.substr(0, line.place.rfind(':')); }

}  // namespace

// As in Mosquitto, each file begins at the default listener, and an included one does not move that
// of the main file.
std::size_t MosquittoConf::current_index(const SourceLine& line) {
  const std::optional<std::size_t> index = current_.try_emplace(file_of(line), 0).first->second;
  if (!index) {
    std::string_view text = line.text;
    close_broker(line, take_word(text),
                 "follows port or bind_address, so 2.0 and 2.1 give it to different listeners");
  }
  Listener& listener = listeners_[index.value_or(0)];
  if (listener.place.empty()) listener.place = line.place;
  return index.value_or(0);
}

Result<> MosquittoConf::read_listener(const SourceLine& line, std::string_view value) {
  const std::optional<std::uint64_t> port = parse_number(take_word(value));
  if (!port || *port > UINT16_MAX) return line.error("expected a port from 1 to 65535");
  current_[file_of(line)] = listeners_.size();
  listeners_.push_back({line.place, std::string(take_word(value)), *port});
  if (*port == 0)
    close_listener(listeners_.back(), line, "listener", "is a Unix socket, which has no equal");
  return {};
}

Result<> MosquittoConf::read_default_address(const SourceLine& line, std::string_view key,
                                             std::string_view value) {
  std::optional<std::size_t>& index = current_.try_emplace(file_of(line), 0).first->second;
  if (index != std::size_t{0}) index.reset();
  Listener& listener = listeners_[0];
  if (!std::exchange(has_default_address_, true)) listener.place = line.place;
  if (key == "bind_address") listener.host = value;
  if (key == "port") listener.port = parse_number(value).value_or(0);
  if (listener.port == 0 || listener.port > UINT16_MAX)
    return line.error("expected a port from 1 to 65535");
  return {};
}

Result<> MosquittoConf::read_transport(const SourceLine& line, std::string_view key,
                                       std::string_view value) {
  Listener& listener = current(line);
  if (key == "protocol") {
    if (!is_one_of(value, {"mqtt", "websockets", "http_api", "mqttsn"}))
      return line.error("expected mqtt or websockets");
    listener.is_websocket = value == "websockets";
    if (!is_one_of(value, {"mqtt", "websockets"}))
      close_listener(listener, line, key, "is neither mqtt nor websockets");
  } else if (key == "socket_domain") {
    if (!is_one_of(value, {"ipv4", "ipv6"})) return line.error("expected ipv4 or ipv6");
    listener.domain = value;
  } else if (key == "bind_interface") {
    listener.is_on_loopback = is_one_of(value, {"lo", "lo0"});
    if (!listener.is_on_loopback)
      close_listener(listener, line, key,
                     "has no equal: give the interface's address on the listener's line instead");
  } else if (key.starts_with("ciphers")) {
    listener.ciphers[key == "ciphers" ? "ciphers" : "ciphers_tls13"] = toml_string(value);
  } else if (is_one_of(value, {"tlsv1.2", "tlsv1.3"})) {
    listener.tls["min_version"] = toml_string(value.substr(4));
  } else if (is_one_of(value, {"tlsv1", "tlsv1.1"})) {
    leave_out(line, key, "is older than TLS 1.2, which is the least here");
  } else {
    return line.error("expected tlsv1.2 or tlsv1.3");
  }
  return {};
}

Result<> MosquittoConf::finish_listeners() {
  Listener& first = listeners_[0];
  if (listeners_.size() == 1 && !has_default_address_) {
    first.is_on_loopback = true;
    if (!allow_anonymous_ && !first.allow_anonymous && password_file)
      leave_out(*password_file, "password_file",
                "now keeps anonymous clients out, even on loopback");
    allow_anonymous_ = allow_anonymous_.value_or(!password_file);
    first.allow_anonymous = first.allow_anonymous.value_or(*allow_anonymous_);
  } else if (!has_default_address_) {
    if (!first.place.empty())
      remarks_.push_back(first.place +
                         ": a setting before the first listener of its file is for the default "
                         "listener, which is left out, since it has no port");
    first.is_left_out = true;
  }
  for (Listener& listener : listeners_) {
    for (const auto step : {&MosquittoConf::finish_tls, &MosquittoConf::finish_logins,
                            &MosquittoConf::finish_address}) {
      if (!listener.is_left_out) (this->*step)(listener);
    }
  }
  std::erase_if(listeners_, [](const Listener& each) { return each.is_left_out; });
  if (listeners_.empty())
    return Error{closed_listeners.back() + "; so no listener can be carried over"};
  policy.has_certified_names = std::ranges::any_of(listeners_, [](const Listener& each) {
    return each.tls.contains("username_from_certificate");
  });
  return {};
}

void MosquittoConf::finish_tls(Listener& listener) {
  auto& tls = listener.tls;
  const auto close = [&](std::string_view why) {
    close_listener(listener, {listener.place}, "listener", why);
  };
  const bool names_users = tls.contains("username_from_certificate");
  if (!tls.contains("certificate") || !tls.contains("key")) {
    if (!tls.empty() || listener.subject_as_username)
      close("has settings of TLS, but lacks its certfile or its keyfile");
  } else if (listener.subject_as_username && !names_users) {
    close_listener(listener, *listener.subject_as_username, "use_subject_as_username",
                   "has no equal: a certificate can give only its common name");
  } else if (!tls.contains("require_certificate")) {
    if (names_users) close("has use_identity_as_username without require_certificate");
    for (const char* key : {"client_ca", "revocation_list"}) tls.erase(key);
  } else if (!tls.contains("client_ca")) {
    close("requires certificates, and needs a cafile: join capath's files into one");
  }
  if (!tls.empty()) tls.insert(listener.ciphers.begin(), listener.ciphers.end());
}

void MosquittoConf::finish_logins(Listener& listener) {
  if (!listener.allow_anonymous)
    listener.allow_anonymous = !per_listener_ && allow_anonymous_ == true;
  const bool gains_users = password_file && !has_global_password_file_ &&
                           !listener.has_password_file &&
                           !listener.tls.contains("username_from_certificate");
  const SourceLine line{listener.place};
  // Where anonymous clients are admitted without a password file, any name is believed.
  if (gains_users && listener.allow_anonymous == false) {
    close_listener(listener, line, "listener",
                   "has no password_file, and would admit the users of another listener");
  } else if (gains_users || (acl_file && !has_global_acl_file_ && !listener.has_acl_file)) {
    leave_out(line, "listener", "now has the users and rules of the other listeners");
  }
}

void MosquittoConf::finish_address(Listener& listener) {
  const bool is_ipv6_address = listener.host.find(':') != std::string::npos;
  const bool wants_ipv6 = listener.domain.empty() ? is_ipv6_address : listener.domain == "ipv6";
  const SourceLine line{listener.place};
  if (listener.is_on_loopback) {
    if (wants_ipv6 || !listener.host.starts_with("127.") ||
        listener.host.find_first_not_of("0123456789.") != std::string::npos)
      listener.host = wants_ipv6 ? "::1" : "127.0.0.1";
  } else if (listener.host.empty()) {
    listener.host = wants_ipv6 ? "::" : "0.0.0.0";
    if (listener.domain.empty()) leave_out(line, "listener", "is on IPv4 alone: add [::] for IPv6");
  } else if (wants_ipv6 != is_ipv6_address) {
    close_listener(listener, line, "listener", "needs an address of its socket_domain");
  }
}

}  // namespace switchyard::import
