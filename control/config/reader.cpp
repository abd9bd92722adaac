// Builds a configuration: first from the file, then from the flags, and last the listeners, which
// start from both.
#include <fmt/core.h>

#include <algorithm>

#include "control/config/setting.h"
#include "control/config/spelling.h"
#include "control/config/toml_tree.h"

namespace switchyard {
namespace {

using Type = TomlNode::Type;

constexpr std::int64_t kVersion = 1;
constexpr std::size_t kMostListeners = 256;
constexpr std::uint16_t kMqttPort = 1883;

// A value or a key may hold anything, and the error must stay one line.
Error as_one_line(const Error& error) {
  std::string line;
  for (const char letter : error.message) {
    const auto code = static_cast<unsigned char>(letter);
    line += code < ' ' || code == 0x7F ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return {line};
}

// The value as its flag would give it.
Result<std::string> text_of(const TomlNode& node, ValueKind kind) {
  const auto is_scalar = [](const TomlNode& each) {
    return each.type == Type::string || each.type == Type::integer;
  };
  const auto text_if = [&](bool fits, const char* wanted) -> Result<std::string> {
    if (fits) return node.text;
    return Error{fmt::format("it must be {}", wanted)};
  };
  switch (kind) {
    case ValueKind::text:
    case ValueKind::path: return text_if(node.type == Type::string, "a string, in quotes");
    case ValueKind::number: return text_if(node.type == Type::integer, "a whole number, unquoted");
    case ValueKind::quantity: return text_if(is_scalar(node), "a string with a number and a unit");
    case ValueKind::boolean: return text_if(node.type == Type::boolean, "true or false, unquoted");
    case ValueKind::list: break;
  }
  if (node.children.empty() || node.type != Type::array ||
      !std::all_of(node.children.begin(), node.children.end(), is_scalar))
    return text_if(is_scalar(node), "one value, or an array of one or more");
  std::string joined;
  for (const TomlNode& item : node.children) joined += item.text + ',';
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
    Result<TomlNode> root = parse_toml(text);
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
  Result<> check_version(const TomlNode& root) const {
    for (const TomlNode& node : root.children) {
      if (node.key != "version") continue;
      if (node.type != Type::integer || std::stoll(node.text) < 1)
        return at(node.line, fmt::format("version: it must be the number {}", kVersion));
      if (std::stoll(node.text) > kVersion) {
        return at(node.line, fmt::format("version {} is for a newer Switchyard; this one reads "
                                         "version {}",
                                         node.text, kVersion));
      }
    }
    return {};
  }

  Result<> read_table(const TomlNode& node, const std::string& table) {
    for (const TomlNode& child : node.children) {
      if (Result<> outcome = read_entry(child, table); !outcome) return outcome;
    }
    return {};
  }

  Result<> read_entry(const TomlNode& node, const std::string& table) {
    const std::string key = key_in(table, node.key);
    if (key == "version") return {};
    const Setting* const setting = find_setting(key);
    // A dot inside a quoted key is an ordinary character.
    if (node.key.find('.') != std::string::npos || (setting == nullptr && !is_table(key)))
      return at(node.line, describe_unknown(table, node.key));
    if (setting != nullptr) return read_value(node, *setting);

    const auto is_a_table = [](const TomlNode& each) { return each.type == Type::table; };
    const bool is_listeners = key == kListenerTable;
    if (is_listeners ? node.type != Type::array ||
                           !std::all_of(node.children.begin(), node.children.end(), is_a_table)
                     : !is_a_table(node))
      return at(node.line, fmt::format("write \"{}\" as {}", node.key, header_of(key)));
    if (is_listeners) {
      listeners_ = &node;
      return {};
    }
    // Even an empty [listener.tls] must not leave the listener plain.
    if (table == kListenerTable) draft_.listener().tls.emplace();
    return read_table(node, key);
  }

  Result<> read_value(const TomlNode& node, const Setting& setting) {
    Result<std::string> text = text_of(node, setting.value.kind);
    if (text && setting.value.kind == ValueKind::path && !text->empty())
      *text = (path_.parent_path() / *text).string();
    const Result<> applied = text ? apply(setting, *text) : text.error();
    if (!applied) return at(node.line, fmt::format("{}: {}", node.key, applied.error().message));
    lines_[setting.key] = node.line;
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
    for (std::size_t index = 0; listeners_ != nullptr && index < listeners_->children.size();) {
      if (Result<> outcome = read_listener(listeners_->children[index++]); !outcome) return outcome;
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

  Result<> read_listener(const TomlNode& node) {
    std::vector<ListenerSettings>& listeners = draft_.config.broker.listeners;
    if (listeners.size() == kMostListeners)
      return at(node.line, fmt::format("there are more than {} listeners", kMostListeners));
    const ListenerSettings& listener = listeners.emplace_back(draft_.defaults);
    if (Result<> outcome = read_table(node, std::string(kListenerTable)); !outcome) return outcome;
    if (listener.endpoint.host.empty())
      return at(node.line, R"([[listener]] needs listen = "HOST:PORT")");
    if (const char* const flaw = listener.tls ? flaw_of(*listener.tls) : nullptr)
      return at(node.line, flaw);
    const std::string address = listener.endpoint.text();
    if (listener.endpoint.port != 0 &&
        std::any_of(listeners.begin(), listeners.end() - 1, [&](const ListenerSettings& other) {
          return other.endpoint.text() == address;
        }))
      return at(node.line, fmt::format("another listener is already on {}", address));
    if (listener.tls) draft_.config.fixed[fixed_name("listener.tls")] = "on";
    if (!listener.proxy_from.empty()) draft_.config.fixed[fixed_name("listener.proxy_from")] = "on";
    return {};
  }

  const std::filesystem::path& path_;
  const Overrides& overrides_;
  ConfigDraft draft_;
  const TomlNode* listeners_ = nullptr;
  std::map<std::string, std::size_t> lines_;  // Of the settings that were given. 0: by a flag.
};

}  // namespace

Result<Config> parse_config(std::string_view text, const std::filesystem::path& path,
                            const Overrides& overrides) {
  Result<Config> config = ConfigReader(path, overrides).read(text);
  if (!config) return as_one_line(config.error());
  return config;
}

}  // namespace switchyard
