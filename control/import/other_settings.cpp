#include "control/import/other_settings.h"

#include <algorithm>

#include "control/import/lines.h"

namespace switchyard::import {
namespace {

// They tune the broker, grant more, or set up a bridge, which is not carried over.
constexpr std::string_view kHarmless =
    "allow_duplicate_messages auth_plugin_deny_special_chars auto_id_prefix autosave_interval "
    "autosave_on_changes capath check_retain_source connection_messages dhparamfile "
    "disable_client_cert_date_checks enable_control_api http_dir listener_auto_id_prefix log_dest "
    "log_facility log_timestamp log_timestamp_format log_type max_inflight_bytes "
    "max_queued_messages max_topic_alias_broker packet_buffer_size persistence_file "
    "persistence_location pid_file psk_file queue_qos0_messages retain_expiry_interval "
    "retained_persistence retry_interval set_tcp_nodelay store_clean_interval sys_interval "
    "upgrade_outgoing_qos user websockets_headers_size websockets_log_level "
    "address addresses cleansession clientid connection idle_timeout keepalive_interval "
    "local_cleansession local_clientid local_password local_username notification_topic "
    "notifications notifications_local_only password remote_clientid remote_password "
    "remote_username restart_timeout round_robin start_type threshold topic try_private username";

constexpr std::string_view kNewIn21 =
    "accept_protocol_versions disable_client_cert_date_checks enable_control_api "
    "enable_proxy_protocol global_max_clients global_max_connections global_plugin "
    "listener_allow_anonymous listener_auto_id_prefix max_topic_alias_broker packet_buffer_size "
    "plugin_load plugin_use proxy_protocol_v2_require_tls retain_expiry_interval websockets_origin";

struct Restriction {
  std::string_view key;
  Restricts scope;
  std::string_view harmless_values;
};

constexpr Restriction kRestrictions[] = {
    {"accept_protocol_versions", Restricts::listener, ""},
    {"allow_zero_length_clientid", Restricts::broker, "true 1"},
    {"clientid_prefixes", Restricts::broker, ""},
    {"enable_proxy_protocol", Restricts::listener, ""},
    {"max_qos", Restricts::listener, "2"},
    {"maximum_qos", Restricts::listener, "2"},
    {"mount_point", Restricts::listener, ""},
    {"proxy_protocol_v2_require_tls", Restricts::listener, "false 0"},
    {"psk_hint", Restricts::listener, ""},
    {"retain_available", Restricts::broker, "true 1"},
    {"tls_engine", Restricts::listener, ""},
    {"tls_engine_kpass_sha1", Restricts::listener, ""},
    {"tls_keyform", Restricts::listener, "pem"},
    {"use_username_as_clientid", Restricts::listener, "false 0"},
    {"websockets_origin", Restricts::listener, ""}};

bool lists(std::string_view words, std::string_view word) {
  while (!words.empty()) {
    if (take_word(words) == word) return true;
  }
  return false;
}

bool is_harmless(std::string_view key) {
  return lists(kHarmless, key) || key.starts_with("bridge_");
}

const Restriction* find_restriction(std::string_view key) {
  const auto* const found = std::ranges::find(kRestrictions, key, &Restriction::key);
  return found != std::end(kRestrictions) ? found : nullptr;
}

// Such as "3, 4, 5", in any order.
bool has_every_version(std::string_view value) {
  std::string words(value);
  std::ranges::replace(words, ',', ' ');
  return lists(words, "3") && lists(words, "4") && lists(words, "5");
}

}  // namespace

Restricts restriction_of(std::string_view key, std::string_view value) {
  if (is_harmless(key) || (key == "accept_protocol_versions" && has_every_version(value)))
    return Restricts::nothing;
  const Restriction* const restriction = find_restriction(key);
  if (restriction == nullptr) return Restricts::broker;
  return lists(restriction->harmless_values, value) ? Restricts::nothing : restriction->scope;
}

bool is_known_setting(std::string_view key) {
  return is_harmless(key) || find_restriction(key) != nullptr;
}

bool is_new_in_2_1(std::string_view key) { return lists(kNewIn21, key); }

}  // namespace switchyard::import
