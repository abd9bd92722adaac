#include "control/config/setting.h"

#include <fmt/core.h>

#include <algorithm>

#include "control/common/text.h"
#include "control/config/values.h"

namespace switchyard {
namespace {

using namespace std::chrono_literals;
using framing::TlsSettings;
using Settings = std::vector<Setting>;

// A place is a function that finds a setting's field in a draft.
template <typename Part, typename Field>
auto in(Part& (*part)(ConfigDraft&), Field Part::*field) {
  return [=](ConfigDraft& draft) -> Field& { return part(draft).*field; };
}
Config& node(ConfigDraft& draft) { return draft.config; }
BrokerSettings& broker(ConfigDraft& draft) { return draft.config.broker; }
IdleSettings& idle(ConfigDraft& draft) { return draft.config.broker.idle; }
Limits& limits(ConfigDraft& draft) { return draft.config.broker.limits; }
BypassSettings& bypass(ConfigDraft& draft) { return draft.bypass; }
tcp::Attachment& attachment(ConfigDraft& draft) { return draft.bypass.attachment; }
ListenerSettings& defaults(ConfigDraft& draft) { return draft.defaults; }
ListenerSettings& listener(ConfigDraft& draft) { return draft.listener(); }
TlsSettings& tls(ConfigDraft& draft) {
  std::optional<TlsSettings>& settings = draft.listener().tls;
  return settings ? *settings : settings.emplace();
}

template <typename Place, typename Parse>
SettingValue parsed(Place place, Parse parse, ValueKind kind, const std::string& type_name,
                    const std::string& default_text = {}) {
  return {kind, type_name, default_text,
          [=](ConfigDraft& draft, std::string_view text) -> Result<> {
            auto value = parse(text);
            if (!value) return value.error();
            place(draft) = std::move(*value);
            return {};
          }};
}

// Wraps a parser so that it refuses what lies outside a range.
template <typename Type>
auto within(Result<Type> (*parse)(std::string_view), Type least, Type most, const char* range) {
  return [=](std::string_view text) -> Result<Type> {
    Result<Type> value = parse(text);
    if (value && (*value < least || *value > most))
      return Error{fmt::format("{} is not {}", text, range)};
    return value;
  };
}

template <typename Type, typename Place>
SettingValue choice(Place place, std::vector<std::pair<std::string, Type>> choices) {
  std::string names;
  for (const auto& each : choices) names += (names.empty() ? "" : "|") + each.first;
  const auto parse = [=](std::string_view text) -> Result<Type> {
    for (const auto& each : choices) {
      if (each.first == text) return each.second;
    }
    return Error{fmt::format("\"{}\" is not one of {}", text, names)};
  };
  return parsed(place, parse, ValueKind::text, names, choices.front().first);
}

template <typename Place>
SettingValue count(Place place, std::uint64_t least, std::uint64_t most) {
  ConfigDraft fresh;
  using Number = std::remove_reference_t<decltype(place(fresh))>;
  const auto parse = [=](std::string_view text) -> Result<Number> {
    Result<std::uint64_t> number = parse_count(text, least, most);
    if (!number) return number.error();
    return static_cast<Number>(*number);
  };
  return parsed(place, parse, ValueKind::number, "N",
                place(fresh) < least ? "" : std::to_string(place(fresh)));
}

template <typename Place>
SettingValue boolean(Place place, const char* default_text = "false") {
  return parsed(
      place, [](std::string_view text) { return Result<bool>(text == "true"); }, ValueKind::boolean,
      "", default_text);
}

Result<std::string> parse_text(std::string_view text) {
  if (text.empty()) return Error{"it is empty"};
  if (text.find('\0') != std::string_view::npos) return Error{"it holds a NUL character"};
  return std::string(text);
}

template <typename Place>
SettingValue path(Place place, const char* default_text = "") {
  return parsed(place, parse_text, ValueKind::path, "PATH", default_text);
}

template <typename Place>
SettingValue size(Place place, std::size_t least, std::size_t most, const char* range,
                  const char* default_text) {
  return parsed(place, within(parse_size, least, most, range), ValueKind::quantity, "SIZE",
                default_text);
}

template <typename Place>
SettingValue timeout(Place place, const char* default_text) {
  return parsed(place, within<Duration>(parse_duration, 1ms, 24h, "from 1ms to 1d"),
                ValueKind::quantity, "DURATION", default_text);
}

SettingValue wildcards(ListenerSettings& (*part)(ConfigDraft&)) {
  return choice<matcher::Dialect>(
      in(part, &ListenerSettings::wildcards),
      {{"mqtt", matcher::Dialect::mqtt}, {"smart", matcher::Dialect::smart}});
}

SettingValue backend() {
  SettingValue value =
      choice<Backend>(in(broker, &BrokerSettings::backend), {{"auto", Backend::automatic},
                                                             {"uring", Backend::uring},
                                                             {"epoll", Backend::epoll},
                                                             {"dpdk", Backend::automatic}});
  value.apply = [for_kernel = value.apply](ConfigDraft& draft, std::string_view text) {
    draft.uses_dpdk = text == "dpdk";
    return for_kernel(draft, text);
  };
  return value;
}

template <typename Seconds>
SettingValue seconds(Seconds Limits::*field, Duration most, const char* range) {
  const auto parse = [=](std::string_view text) -> Result<Seconds> {
    Result<Duration> time = within<Duration>(parse_duration, 1s, most, range)(text);
    if (!time) return time.error();
    return static_cast<Seconds>(*time / 1s);
  };
  return parsed(in(limits, field), parse, ValueKind::quantity, "DURATION");
}

Result<std::vector<NetworkRange>> parse_ranges(std::string_view text) {
  std::vector<NetworkRange> ranges;
  for (const Bytes part : split<Bytes>(text, ',')) {
    Result<NetworkRange> range = NetworkRange::parse(part);
    if (!range) return range.error();
    ranges.push_back(*range);
  }
  return ranges;
}

Settings node_settings() {
  return {
      {"data_dir", "--data-dir", path(in(node, &Config::data_folder), "./switchyard-data"),
       "The data folder"},
      {"initial_rules", "--initial-rules", path(in(node, &Config::initial_rules)),
       "Rules for a data folder whose rules have never changed"},
      {"fsync", "--fsync",
       choice<Fsync>(in(broker, &BrokerSettings::fsync),
                     {{"always", Fsync::always}, {"interval", Fsync::interval}}),
       "Whether acknowledgements wait for the disk, or the disk follows within a second"},
      {"shards", "--shards", count(in(node, &Config::shards), 1, 1024),
       "How many shards (default: one a CPU, less one above two)"},
      {"cpus", "--cpus", parsed(in(node, &Config::cpus), parse_cpu_list, ValueKind::list, "LIST"),
       "The CPUs for the shards, such as 2,3 or 4-7"},
      {"io", "--io", backend(), "The network back end"},
      {"busy_poll", "--busy-poll", boolean(in(idle, &IdleSettings::busy_poll)),
       "Never sleep: the lowest latency, for a whole core a shard"},
      {"coalesce", "--coalesce",
       parsed(in(idle, &IdleSettings::coalesce),
              within<Duration>(parse_duration, 0us, 10ms, "from 0us to 10ms"), ValueKind::quantity,
              "DURATION", "200us"),
       "How long a busy shard gathers packets; it gathers small sends for ten times as long"},
      {"discovery_topics", "--discovery-topics",
       count(in(broker, &BrokerSettings::sampled_topics), 0, 1'000'000),
       "How many sampled topics each shard remembers; 0 turns sampling off"},
      {"wildcards", "--wildcards", wildcards(defaults), "How to read filters that lack $smart/"},
      {"allow_anonymous", "--allow-anonymous",
       boolean(in(defaults, &ListenerSettings::allow_anonymous), ""),
       "Admit clients that have no user, on every listener"},
      {"admin.listen", "--admin",
       parsed(in(node, &Config::admin), io::parse_endpoint, ValueKind::text, "HOST:PORT",
              Config().admin.text()),
       "Where to serve the REST API, /healthz and /metrics"},
      {"admin.certificate", "", path(in(node, &Config::admin_certificate))},
      {"admin.key", "", path(in(node, &Config::admin_key))},
      {"dpdk.address", "--dpdk-address",
       parsed(in(attachment, &tcp::Attachment::subnet), tcp::parse_subnet, ValueKind::text,
              "IP/PREFIX"),
       "The address whose listeners DPDK serves"},
      {"dpdk.eal", "--dpdk-eal",
       parsed(in(bypass, &BypassSettings::eal), parse_text, ValueKind::text, "ARGUMENTS"),
       "DPDK's own arguments, which name the device"},
      {"dpdk.gateway", "--dpdk-gateway",
       parsed(in(attachment, &tcp::Attachment::gateway), tcp::parse_address, ValueKind::text, "IP"),
       "The router toward other networks"},
      {"dpdk.vlan", "--dpdk-vlan", count(in(attachment, &tcp::Attachment::vlan), 1, 4094),
       "The VLAN (default: untagged)"},
  };
}

ClusterSettings& cluster_of(ConfigDraft& draft) { return draft.config.cluster; }
TlsSettings& cluster_tls(ConfigDraft& draft) { return draft.config.cluster.tls; }
TlsSettings& etcd_tls(ConfigDraft& draft) { return draft.config.cluster.etcd_tls; }

void add_cluster(Settings& settings) {
  const auto add = [&](const char* name, const char* flag, SettingValue value, const char* help) {
    settings.push_back({fmt::format("cluster.{}", name), flag, std::move(value), help});
  };
  const auto endpoint = [](io::Endpoint ClusterSettings::*field) {
    return parsed(in(cluster_of, field), io::parse_endpoint, ValueKind::text, "HOST:PORT");
  };
  add("etcd", "--etcd",
      parsed(in(cluster_of, &ClusterSettings::etcd), parse_etcd_urls, ValueKind::list, "URL[,URL]"),
      "Join the cluster that this etcd holds");
  add("node", "--node",
      parsed(in(cluster_of, &ClusterSettings::node), parse_node_name, ValueKind::text, "NAME"),
      "This node's name in the cluster");
  add("advertise", "--advertise", endpoint(&ClusterSettings::advertise),
      "Where the other nodes reach this one");
  add("listen", "--cluster-listen", endpoint(&ClusterSettings::listen),
      "Where to listen for them (default: the same)");
  add("secret_file", "--cluster-secret-file", path(in(cluster_of, &ClusterSettings::secret_file)),
      "A secret that every node has");
  add("certificate", "--cluster-certificate", path(in(cluster_tls, &TlsSettings::certificate)),
      "Or this node's certificate, for mutual TLS");
  add("key", "--cluster-key", path(in(cluster_tls, &TlsSettings::key)), "Its key");
  add("ca", "--cluster-ca", path(in(cluster_tls, &TlsSettings::client_ca)),
      "The authority that issues certificates to nodes alone");
  add("etcd_prefix", "--etcd-prefix",
      parsed(in(cluster_of, &ClusterSettings::etcd_prefix), parse_text, ValueKind::text, "TEXT",
             ClusterSettings().etcd_prefix),
      "What this cluster's keys start with");
  add("etcd_ca", "--etcd-ca", path(in(etcd_tls, &TlsSettings::client_ca)),
      "The authority for an https etcd (default: the system's)");
  add("etcd_certificate", "--etcd-certificate", path(in(etcd_tls, &TlsSettings::certificate)),
      "A certificate to show etcd");
  add("etcd_key", "--etcd-key", path(in(etcd_tls, &TlsSettings::key)), "Its key");
}

void add_limits(Settings& settings) {
  const auto add = [&](const char* name, SettingValue value, const char* help) {
    std::string flag = fmt::format("--{}", name);
    std::replace(flag.begin(), flag.end(), '_', '-');
    settings.push_back({fmt::format("limits.{}", name), flag, std::move(value), help, true});
  };
  add("max_packet_size",
      size(in(limits, &Limits::max_packet_bytes), 64, 256 * kMiB, "from 64 to 256MiB", "16MiB"),
      "Largest packet that a client may send");
  add("max_topic_levels", count(in(limits, &Limits::max_topic_levels), 1, 65536),
      "Most levels in a topic or filter");
  add("max_subscriptions", count(in(limits, &Limits::max_subscriptions), 1, 10'000'000),
      "Most subscriptions of one client");
  add("max_shared_subscriptions",
      count(in(limits, &Limits::max_shared_subscriptions), 0, 10'000'000),
      "Most of those that are shared");
  add("max_queue_size",
      size(in(limits, &Limits::max_queue_bytes), kKiB, 4096 * kMiB, "from 1KiB to 4GiB", "16MiB"),
      "Most that one subscriber's queue holds");
  add("overflow",
      choice<Overflow>(in(limits, &Limits::overflow),
                       {std::begin(kOverflowNames), std::end(kOverflowNames)}),
      "What a full queue does");
  add("max_backlog_size", size(in(limits, &Limits::max_backlog_bytes), 0, SIZE_MAX, "", "1GiB"),
      "Most that one session holds, in memory and on disk");
  add("max_total_backlog_size",
      size(in(limits, &Limits::max_total_backlog_bytes), 0, SIZE_MAX, "", "16GiB"),
      "Most that all sessions hold on disk");
  add("max_quarantine_size",
      size(in(limits, &Limits::max_quarantine_bytes), 0, SIZE_MAX, "", "1GiB"),
      "Most that is kept on disk of messages that the catalog rejected");
  add("max_session_expiry",
      seconds(&Limits::max_session_expiry_seconds, 10'000 * 24h, "from 1s to 10000d"),
      "Longest that a session outlasts its connection (default: any)");
  add("hold_timeout", timeout(in(limits, &Limits::hold_timeout), "30s"),
      "Longest that a full queue holds publishers");
  add("connect_timeout", timeout(in(limits, &Limits::connect_timeout), "10s"),
      "Time until CONNECT");
  add("max_connections", count(in(limits, &Limits::max_connections), 1, 30'000'000),
      "Most connections (default: from the descriptor limit)");
  add("max_sessions", count(in(limits, &Limits::max_sessions), 1, 1'000'000'000),
      "Most sessions, connected or not");
  add("max_memory", size(in(limits, &Limits::max_memory_bytes), kMiB, SIZE_MAX, "1MiB or more", ""),
      "Memory for queues, partial packets and retained messages (default: half of what is "
      "allowed)");
  add("max_keep_alive", seconds(&Limits::max_keep_alive_seconds, 65535s, "from 1s to 65535s"),
      "Longest keep-alive of an MQTT 5 client (default: any)");
  add("receive_maximum", count(in(limits, &Limits::receive_maximum), 1, 65535),
      "Most QoS 2 messages that an MQTT 5 client may leave unreleased");
  add("max_inflight", count(in(limits, &Limits::max_inflight), 1, 65535),
      "Most unacknowledged messages sent to one client");
  add("max_topic_aliases", count(in(limits, &Limits::max_topic_aliases), 0, 65535),
      "Most topic aliases of a connection, each way");
}

void add_listener(Settings& settings) {
  const auto add = [&](const char* name, SettingValue value, bool reloads) {
    settings.push_back(
        {fmt::format("{}.{}", kListenerTable, name), "", std::move(value), "", reloads});
  };
  add("listen",
      parsed(in(listener, &ListenerSettings::endpoint), io::parse_endpoint, ValueKind::text, ""),
      false);
  add("protocol",
      choice<bool>(in(listener, &ListenerSettings::websocket),
                   {{"mqtt", false}, {"websocket", true}}),
      false);
  // Its default is the top level's, so writing "mqtt" here is a change.
  add("wildcards", wildcards(listener), false);
  settings.back().value.default_text.clear();
  add("allow_anonymous", boolean(in(listener, &ListenerSettings::allow_anonymous), ""), false);
  add("proxy_from",
      parsed(in(listener, &ListenerSettings::proxy_from), parse_ranges, ValueKind::list, ""), true);
  add("tls.certificate", path(in(tls, &TlsSettings::certificate)), true);
  add("tls.key", path(in(tls, &TlsSettings::key)), true);
  add("tls.client_ca", path(in(tls, &TlsSettings::client_ca)), true);
  add("tls.revocation_list", path(in(tls, &TlsSettings::revocation_list)), true);
  add("tls.require_certificate", boolean(in(tls, &TlsSettings::require_certificate)), true);
  add("tls.username_from_certificate", boolean(in(tls, &TlsSettings::username_from_certificate)),
      true);
  add("tls.min_version",
      choice<framing::TlsVersion>(
          in(tls, &TlsSettings::min_version),
          {{"1.2", framing::TlsVersion::v1_2}, {"1.3", framing::TlsVersion::v1_3}}),
      true);
  for (const auto& [name, list] : {std::pair("tls.ciphers", &TlsSettings::ciphers),
                                   std::pair("tls.ciphers_tls13", &TlsSettings::ciphers_tls13),
                                   std::pair("tls.groups", &TlsSettings::groups)})
    add(name, parsed(in(tls, list), parse_text, ValueKind::text, ""), true);
}

}  // namespace

std::span<const Setting> all_settings() {
  static const Settings table = [] {
    Settings settings = node_settings();
    add_cluster(settings);
    add_limits(settings);
    add_listener(settings);
    return settings;
  }();
  return table;
}

const Setting* find_setting(std::string_view key) {
  for (const Setting& setting : all_settings()) {
    if (setting.key == key) return &setting;
  }
  return nullptr;
}

}  // namespace switchyard
