// Builds a configuration: first from the file, then from the flags, and last the listeners, which
// start from both.
#include <fmt/core.h>

#include <algorithm>

#include "control/common/encodings.h"
#include "control/config/setting.h"
#include "control/config/spelling.h"
#include "control/config/toml_tree.h"

namespace switchyard {
namespace {

constexpr std::int64_t kVersion = 1;
constexpr std::size_t kMostListeners = 256;
constexpr std::uint16_t kMqttPort = 1883;

std::size_t line_of(const toml::node& node) { return node.source().begin.line; }

// Empty unless it is a string, an integer or a boolean.
std::string scalar_text(const toml::node& node) {
  if (const auto* const number = node.as_integer()) return std::to_string(number->get());
  if (const auto* const truth = node.as_boolean()) return truth->get() ? "true" : "false";
  return node.value_or(std::string());
}

// The value as its flag would give it.
Result<std::string> text_of(const toml::node& node, ValueKind kind) {
  const auto is_scalar = [](const toml::node& each) {
    return each.is_string() || each.is_integer();
  };
  const auto text_if = [&](bool fits, const char* wanted) -> Result<std::string> {
    if (fits) return scalar_text(node);
    return Error{fmt::format("it must be {}", wanted)};
  };
  switch (kind) {
    case ValueKind::text:
    case ValueKind::path: return text_if(node.is_string(), "a string, in quotes");
    case ValueKind::number: return text_if(node.is_integer(), "a whole number, unquoted");
    case ValueKind::quantity: return text_if(is_scalar(node), "a string with a number and a unit");
    case ValueKind::boolean: return text_if(node.is_boolean(), "true or false, unquoted");
    case ValueKind::list: break;
  }
  const toml::array* const items = node.as_array();
  if (items == nullptr || items->empty() || !std::all_of(items->begin(), items->end(), is_scalar))
    return text_if(is_scalar(node), "one value, or an array of one or more");
  std::string joined;
  for (const toml::node& item : *items) joined += scalar_text(item) + ',';
  joined.pop_back();
  return joined;
}

const char* flaw_of(const framing::TlsSettings& tls) {
  if (tls.certificate.empty() || tls.key.empty())
    return R"([listener.tls] needs "certificate" and "key")";
  if (!tls.client_ca.empty()) return nullptr;
  if (tls.require_certificate) return R"("require_certificate" needs "client_ca")";
  if (tls.username_from_certificate) return R"("username_from_certificate" needs "client_ca")";
  return tls.revocation_list.empty() ? nullptr : R"("revocation_list" needs "client_ca")";
}

class ConfigReader {
 public:
  ConfigReader(const std::filesystem::path& path, const Overrides& overrides)
      : path_(path), overrides_(overrides) {}

  Result<Config> read(std::string_view text) {
    Result<toml::table> root = parse_toml(text);
    if (!root) return Error{fmt::format("{}:{}", path_.string(), root.error().message)};
    Result<> outcome = check_version(*root);
    if (outcome) outcome = read_table(*root, "");
    if (outcome) outcome = read_flags();
    if (outcome) outcome = check_node();
    if (outcome) outcome = check_cluster();
    if (outcome) outcome = read_listeners();
    if (!outcome) return outcome.error();
    return std::move(draft_.config);
  }

 private:
  Error at(std::size_t line, std::string_view problem) const {
    return {fmt::format("{}:{}: {}", path_.string(), line, problem)};
  }

  // Before anything else, since a newer file may well have keys that are unknown here.
  Result<> check_version(const toml::table& root) const {
    const toml::node* const node = root.get("version");
    if (node == nullptr) return {};
    const std::int64_t version = node->value_exact<std::int64_t>().value_or(0);
    if (version < 1)
      return at(line_of(*node), fmt::format("version: it must be the number {}", kVersion));
    if (version == kVersion) return {};
    return at(line_of(*node),
              fmt::format("version {} is for a newer Switchyard; this one reads version {}",
                          version, kVersion));
  }

  // In the file's order, so that its first mistake is the one named.
  Result<> read_table(const toml::table& entries, const std::string& table) {
    std::multimap<std::size_t, std::string_view> names;
    for (const auto& [name, node] : entries) names.emplace(line_of(node), name.str());
    for (const auto& [line, name] : names) {
      if (Result<> outcome = read_entry(name, *entries.get(name), table); !outcome) return outcome;
    }
    return {};
  }

  Result<> read_entry(std::string_view name, const toml::node& node, const std::string& table) {
    const std::string key = key_in(table, name);
    if (key == "version") return {};
    const Setting* const setting = find_setting(key);
    // A dot inside a quoted key is an ordinary character.
    if (name.find('.') != name.npos || (setting == nullptr && !is_table(key)))
      return at(line_of(node), describe_unknown(table, name));
    if (setting != nullptr) return read_value(name, node, *setting);

    const toml::array* const items = node.as_array();
    const bool is_tables = items != nullptr && (items->empty() || items->is_array_of_tables());
    if (key == kListenerTable ? !is_tables : !node.is_table())
      return at(line_of(node), fmt::format("write \"{}\" as {}", name, header_of(key)));
    if (key == kListenerTable) {
      listeners_ = items;
      return {};
    }
    // Even an empty [listener.tls] must not leave the listener plain.
    if (table == kListenerTable) draft_.listener().tls.emplace();
    return read_table(*node.as_table(), key);
  }

  Result<> read_value(std::string_view name, const toml::node& node, const Setting& setting) {
    Result<std::string> text = text_of(node, setting.value.kind);
    if (text && setting.value.kind == ValueKind::path && !text->empty())
      *text = (path_.parent_path() / *text).string();
    const Result<> applied = text ? apply(setting, *text) : text.error();
    if (!applied) return at(line_of(node), fmt::format("{}: {}", name, applied.error().message));
    lines_[setting.key] = line_of(node);
    return {};
  }

  Result<> apply(const Setting& setting, const std::string& text) {
    if (!setting.reloads) {
      const std::string name = fixed_name(setting.key);
      draft_.config.fixed[name] = text;
      if (text == setting.value.default_text) draft_.config.fixed.erase(name);
    }
    return setting.value.apply(draft_, text);
  }

  std::string fixed_name(std::string_view key) const {
    if (!key.starts_with(kListenerTable)) return std::string(key);
    return fmt::format("listener {}'s {}", draft_.config.broker.listeners.size(),
                       key.substr(kListenerTable.size() + 1));
  }

  Result<> read_flags() {
    for (const auto& [key, text] : overrides_.values) {
      const Setting& setting = *find_setting(key);
      if (Result<> applied = apply(setting, text); !applied)
        return Error{fmt::format("{}: {}", setting.flag, applied.error().message)};
      lines_[key] = 0;
    }
    return {};
  }

  // In the words of the place where `key` was given.
  Error needs(const std::string& key, const char* as_flags, const char* as_keys) const {
    const std::size_t line = lines_.at(key);
    return line == 0 ? Error{as_flags} : at(line, as_keys);
  }

  Result<> check_node() {
    const auto has = [&](const char* key) { return lines_.contains(key); };
    if (has("admin.certificate") != has("admin.key")) {
      return needs(has("admin.key") ? "admin.key" : "admin.certificate", "",
                   R"([admin] needs both "certificate" and "key", or neither)");
    }
    if (draft_.uses_dpdk && !has("dpdk.address")) {
      return needs("io", "--io dpdk needs --dpdk-address IP/PREFIX",
                   R"(io = "dpdk" needs "address" in [dpdk])");
    }
    for (const char* key : {"dpdk.eal", "dpdk.gateway", "dpdk.vlan"}) {
      if (has(key) && !has("dpdk.address")) {
        return needs(key, (find_setting(key)->flag + " needs --dpdk-address").c_str(),
                     R"([dpdk] needs "address")");
      }
    }
    // With --io, a file that is written for DPDK can run without it.
    if (has("dpdk.address") && !draft_.uses_dpdk &&
        (lines_.at("dpdk.address") == 0 || !overrides_.values.contains("io")))
      return needs("dpdk.address", "--dpdk-address needs --io dpdk", R"([dpdk] needs io = "dpdk")");
    if (!draft_.uses_dpdk) return {};
    draft_.config.broker.bypass = draft_.bypass;
    Result<> sound = tcp::check(draft_.bypass.attachment);
    if (sound) return sound;
    return needs("dpdk.address", sound.error().message.c_str(), sound.error().message.c_str());
  }

  Result<> check_cluster() const {
    Result<> sound = check_together(draft_.config.cluster);
    const auto in_file = std::ranges::find_if(lines_, [](const auto& entry) {
      return entry.first.starts_with("cluster.") && entry.second != 0;
    });
    if (sound || in_file == lines_.end()) return sound;
    return at(in_file->second, "[cluster], or its flags: " + sound.error().message);
  }

  // The file's are checked even when flags replace them.
  Result<> read_listeners() {
    std::vector<ListenerSettings>& listeners = draft_.config.broker.listeners;
    const auto fixed_of_node = draft_.config.fixed;
    for (std::size_t index = 0; listeners_ != nullptr && index < listeners_->size();) {
      if (Result<> outcome = read_listener(*listeners_->get_as<toml::table>(index++)); !outcome)
        return outcome;
    }
    if (overrides_.listen.size() > kMostListeners)
      return Error{fmt::format("--listen: there are more than {} listeners", kMostListeners)};
    if (!overrides_.listen.empty()) {
      listeners.clear();
      draft_.config.fixed = fixed_of_node;
    }
    for (const std::string& text : overrides_.listen) {
      Result<io::Endpoint> endpoint = io::parse_endpoint(text);
      if (!endpoint) return Error{"--listen: " + endpoint.error().message};
      listeners.emplace_back(draft_.defaults).endpoint = *endpoint;
    }
    if (listeners.empty()) {
      listeners.emplace_back(draft_.defaults).endpoint = {
          draft_.uses_dpdk ? draft_.bypass.attachment.subnet.address.text() : "127.0.0.1",
          kMqttPort};
    }
    return {};
  }

  Result<> read_listener(const toml::table& node) {
    std::vector<ListenerSettings>& listeners = draft_.config.broker.listeners;
    if (listeners.size() == kMostListeners)
      return at(line_of(node), fmt::format("there are more than {} listeners", kMostListeners));
    const ListenerSettings& listener = listeners.emplace_back(draft_.defaults);
    if (Result<> outcome = read_table(node, std::string(kListenerTable)); !outcome) return outcome;
    if (listener.endpoint.host.empty())
      return at(line_of(node), R"([[listener]] needs listen = "HOST:PORT")");
    if (const char* const flaw = listener.tls ? flaw_of(*listener.tls) : nullptr)
      return at(line_of(node), flaw);
    const std::string address = listener.endpoint.text();
    if (listener.endpoint.port != 0 &&
        std::any_of(listeners.begin(), listeners.end() - 1, [&](const ListenerSettings& other) {
          return other.endpoint.text() == address;
        }))
      return at(line_of(node), fmt::format("another listener is already on {}", address));
    if (listener.tls) draft_.config.fixed[fixed_name("listener.tls")] = "on";
    if (!listener.proxy_from.empty()) draft_.config.fixed[fixed_name("listener.proxy_from")] = "on";
    return {};
  }

  const std::filesystem::path& path_;
  const Overrides& overrides_;
  ConfigDraft draft_;
  const toml::array* listeners_ = nullptr;
  std::map<std::string, std::size_t> lines_;  // Of the settings that were given. 0: by a flag.
};

}  // namespace

Result<Config> parse_config(std::string_view text, const std::filesystem::path& path,
                            const Overrides& overrides) {
  Result<Config> config = ConfigReader(path, overrides).read(text);
  // A value or a key may hold anything, and the error must stay one line.
  if (!config) return Error{with_controls_escaped(config.error().message)};
  return config;
}

}  // namespace switchyard
