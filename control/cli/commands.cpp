#include "control/cli/commands.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <memory>

#include "control/cli/pub_sub.h"
#include "control/cli/serve.h"
#include "control/config/values.h"

namespace switchyard {
namespace {

using namespace std::chrono_literals;

template <typename Value>
Value or_refuse(const std::string& flag, Result<Value> result) {
  if (!result) throw CLI::ValidationError(flag, result.error().message);
  return std::move(*result);
}

// A flag whose value `parse` reads.
template <typename Target, typename Parse>
CLI::Option* add_parsed(CLI::App& app, const std::string& flag, Target& target, Parse parse,
                        const std::string& type, const std::string& help) {
  const auto store = [=, &target](const std::string& text) {
    target = or_refuse(flag, parse(text));
  };
  return app.add_option_function<std::string>(flag, store, help)->type_name(type);
}

// Wraps a parser so that it refuses what lies outside a range.
template <typename Value>
auto within(Result<Value> (*parse)(std::string_view), Value least, Value most, const char* range) {
  return [=](std::string_view text) -> Result<Value> {
    Result<Value> value = parse(text);
    if (value && (*value < least || *value > most))
      return Error{fmt::format("{} is not {}", text, range)};
    return value;
  };
}

template <typename Enum>
CLI::Option* add_choice(CLI::App& app, const std::string& flag, Enum& target,
                        std::vector<std::pair<std::string, Enum>> choices,
                        const std::string& help) {
  std::string names;
  for (const auto& choice : choices) names += (names.empty() ? "" : "|") + choice.first;
  const auto parse = [=](std::string_view text) -> Result<Enum> {
    for (const auto& choice : choices) {
      if (choice.first == text) return choice.second;
    }
    return Error{fmt::format("\"{}\" is not one of {}", text, names)};
  };
  return add_parsed(app, flag, target, parse, names, help)->default_str(choices.front().first);
}

template <typename Number>
CLI::Option* add_count(CLI::App& app, const std::string& flag, Number& target, std::int64_t least,
                       std::int64_t most, const std::string& help) {
  const auto parse = [=](std::string_view text) -> Result<Number> {
    std::int64_t number = 0;
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (failure == std::errc{} && end == text.data() + text.size() && number >= least &&
        number <= most) {
      return static_cast<Number>(number);
    }
    return Error{fmt::format("\"{}\" is not a whole number from {} to {}", text, least, most)};
  };
  CLI::Option* const option = add_parsed(app, flag, target, parse, "N", help);
  return static_cast<std::int64_t>(target) < least ? option
                                                   : option->default_str(std::to_string(target));
}

int exit_code_of(const Result<>& outcome) {
  if (outcome) return 0;
  fmt::print(stderr, "switchyard: {}\n", outcome.error().message);
  return 1;
}

void add_limits(CLI::App& app, Limits& limits) {
  const auto timeout = within<Duration>(parse_duration, 1ms, 24h, "from 1ms to 1d");
  app.option_defaults()->group("Limits");
  add_parsed(app, "--max-packet-size", limits.max_packet_bytes,
             within<std::size_t>(parse_size, 64, 256 * kMiB, "from 64 to 256MiB"), "SIZE",
             "Largest packet that a client may send")
      ->default_str("16MiB");
  add_count(app, "--max-topic-levels", limits.max_topic_levels, 1, 65536,
            "Most levels in a topic or filter");
  add_count(app, "--max-subscriptions", limits.max_subscriptions, 1, 10'000'000,
            "Most subscriptions of one client");
  add_count(app, "--max-shared-subscriptions", limits.max_shared_subscriptions, 0, 10'000'000,
            "Most of those that are shared");
  add_parsed(app, "--max-queue-size", limits.max_queue_bytes,
             within<std::size_t>(parse_size, kKiB, 4096 * kMiB, "from 1KiB to 4GiB"), "SIZE",
             "Most that one subscriber's queue holds")
      ->default_str("16MiB");
  add_choice(app, "--overflow", limits.overflow,
             {{"drop_newest", Overflow::drop_newest},
              {"drop_oldest", Overflow::drop_oldest},
              {"disconnect", Overflow::disconnect},
              {"hold_publishers", Overflow::hold_publishers},
              {"refuse", Overflow::refuse}},
             "What a full queue does");
  add_parsed(app, "--hold-timeout", limits.hold_timeout, timeout, "DURATION",
             "Longest that a full queue holds publishers")
      ->default_str("30s");
  add_parsed(app, "--connect-timeout", limits.connect_timeout, timeout, "DURATION",
             "Time until CONNECT")
      ->default_str("10s");
  add_count(app, "--max-connections", limits.max_connections, 1, 30'000'000,
            "Most connections (default: from the descriptor limit)");
  add_count(app, "--max-sessions", limits.max_sessions, 1, 1'000'000'000,
            "Most sessions, connected or not");
  add_parsed(app, "--max-memory", limits.max_memory_bytes,
             within<std::size_t>(parse_size, kMiB, SIZE_MAX, "1MiB or more"), "SIZE",
             "Memory for queues, partial packets and retained messages (default: half of what is "
             "allowed)");
  const auto keep_alive = [](std::string_view text) -> Result<std::uint16_t> {
    Result<Duration> time = within<Duration>(parse_duration, 1s, 65535s, "from 1s to 65535s")(text);
    if (!time) return time.error();
    return static_cast<std::uint16_t>(*time / 1s);
  };
  add_parsed(app, "--max-keep-alive", limits.max_keep_alive_seconds, keep_alive, "DURATION",
             "Longest keep-alive of an MQTT 5 client (default: any)");
  add_count(app, "--receive-maximum", limits.receive_maximum, 1, 65535,
            "Most QoS 2 messages that an MQTT 5 client may leave unreleased");
  add_count(app, "--max-inflight", limits.max_inflight, 1, 65535,
            "Most unacknowledged messages sent to one client");
  add_count(app, "--max-topic-aliases", limits.max_topic_aliases, 0, 65535,
            "Most topic aliases of a connection, each way");
}

struct BypassFlags {
  BypassSettings settings;
  CLI::Option* address = nullptr;
};

void add_bypass(CLI::App& app, BypassFlags& flags) {
  tcp::Attachment& attachment = flags.settings.attachment;
  app.option_defaults()->group("DPDK");
  flags.address = add_parsed(app, "--dpdk-address", attachment.subnet, tcp::parse_subnet,
                             "IP/PREFIX", "The address whose listeners DPDK serves");
  app.add_option("--dpdk-eal", flags.settings.eal, "DPDK's own arguments, which name the device")
      ->type_name("ARGUMENTS")
      ->needs(flags.address);
  add_parsed(app, "--dpdk-gateway", attachment.gateway, tcp::parse_address, "IP",
             "The router toward other networks")
      ->needs(flags.address);
  add_count(app, "--dpdk-vlan", attachment.vlan, 1, 4094, "The VLAN (default: untagged)")
      ->needs(flags.address);
}

std::optional<BypassSettings> bypass_of(const BypassFlags& flags, bool is_chosen) {
  const bool has_address = flags.address->count() != 0;
  if (is_chosen && !has_address)
    throw CLI::ValidationError("--io dpdk needs --dpdk-address IP/PREFIX");
  if (has_address && !is_chosen) throw CLI::ValidationError("--dpdk-address needs --io dpdk");
  return is_chosen ? std::optional(flags.settings) : std::nullopt;
}

void add_serve(CLI::App& parent, const std::string& version, int& exit_code) {
  struct Flags {
    ServeOptions options;
    std::vector<std::string> listen;
    std::optional<Backend> kernel_backend = Backend::automatic;  // None with DPDK.
    BypassFlags bypass;
    std::string data_folder = options.data_folder;
    ListenerSettings listener;
  };
  const auto flags = std::make_shared<Flags>();
  ServeOptions& options = flags->options;
  options.broker.version = version;

  CLI::App& app = *parent.add_subcommand("serve", "Run the broker");
  app.add_option("--listen", flags->listen, "Where to take MQTT clients; may be repeated")
      ->type_name("HOST:PORT")
      ->default_str("127.0.0.1:1883, or port 1883 of --dpdk-address");
  add_parsed(app, "--admin", options.admin, io::parse_endpoint, "HOST:PORT",
             "Where to serve /healthz and /metrics")
      ->default_str(options.admin.text());
  app.add_option("--data-dir", flags->data_folder, "The data folder")
      ->type_name("DIR")
      ->capture_default_str();
  add_count(app, "--shards", options.shards, 1, 1024,
            "How many shards (default: one a CPU, less one above two)");
  add_parsed(app, "--cpus", options.cpus, parse_cpu_list, "LIST",
             "The CPUs for the shards, such as 2,3 or 4-7");
  add_choice(app, "--io", flags->kernel_backend,
             {{"auto", Backend::automatic},
              {"uring", Backend::uring},
              {"epoll", Backend::epoll},
              {"dpdk", std::nullopt}},
             "The network back end");
  app.add_flag("--busy-poll", options.broker.idle.busy_poll,
               "Never sleep: the lowest latency, for a whole core a shard");
  add_parsed(app, "--coalesce", options.broker.idle.coalesce,
             within<Duration>(parse_duration, 0us, 10ms, "from 0us to 10ms"), "DURATION",
             "How long to gather packets while a fleet sends tens of thousands a second")
      ->default_str("200us");
  add_choice(app, "--wildcards", flags->listener.wildcards,
             {{"mqtt", matcher::Dialect::mqtt}, {"smart", matcher::Dialect::smart}},
             "How to read filters that lack $smart/");
  app.add_flag_callback(
      "--allow-anonymous", [flags] { flags->listener.allow_anonymous = true; },
      "Admit clients on listeners that are not loopback");
  add_bypass(app, flags->bypass);
  add_limits(app, options.broker.limits);

  app.callback([flags, &exit_code] {
    flags->options.data_folder = flags->data_folder;
    BrokerSettings& broker = flags->options.broker;
    broker.backend = flags->kernel_backend.value_or(Backend::automatic);
    broker.bypass = bypass_of(flags->bypass, !flags->kernel_backend);
    if (flags->listen.empty()) {
      flags->listen.push_back(
          (broker.bypass ? broker.bypass->attachment.subnet.address.text() : "127.0.0.1") +
          ":1883");
    }
    for (const std::string& text : flags->listen) {
      broker.listeners.emplace_back(flags->listener).endpoint =
          or_refuse("--listen", io::parse_endpoint(text));
    }
    exit_code = exit_code_of(serve(flags->options, [flags] { return Result(flags->options); }));
  });
}

void add_client_flags(CLI::App& app, ClientOptions& options) {
  const auto text = [](std::string_view value) -> Result<std::string> {
    if (value.size() > UINT16_MAX) return Error{"it is longer than 65,535 bytes"};
    return std::string(value);
  };
  add_parsed(app, "--broker", options.broker, io::parse_endpoint, "HOST:PORT", "The broker")
      ->default_str(options.broker.text());
  add_count(app, "-q,--qos", options.qos, 0, 2, "Quality of service: 0, 1 or 2");
  add_parsed(app, "--client-id", options.identity.client_id, text, "TEXT",
             "The client id (default: the broker's choice)");
  add_parsed(app, "--username", options.identity.username, text, "TEXT", "The user name");
  add_parsed(app, "--password", options.identity.password, text, "TEXT", "The password")
      ->envname("SWITCHYARD_PASSWORD");
}

void add_pub(CLI::App& parent, int& exit_code) {
  const auto options = std::make_shared<PubOptions>();
  CLI::App& app = *parent.add_subcommand("pub", "Publish one message");
  app.add_option("TOPIC", options->topic, "The topic")->required();
  CLI::Option* const payload =
      app.add_option("PAYLOAD", options->payload, "The payload (default: empty)");
  app.add_option("-f,--file", options->file,
                 "Read the payload from a file, or - for standard input")
      ->type_name("FILE")
      ->excludes(payload);
  app.add_flag("-r,--retain", options->retain,
               "Retain it; an empty payload removes the retained one");
  add_client_flags(app, options->client);
  app.callback([options, &exit_code] { exit_code = exit_code_of(pub(*options)); });
}

void add_sub(CLI::App& parent, int& exit_code) {
  const auto options = std::make_shared<SubOptions>();
  CLI::App& app = *parent.add_subcommand("sub", "Print the messages that match smart filters");
  app.add_option("FILTER", options->filters, "Such as 'ship/*/rotterdam/>'")->required();
  add_count(app, "-n,--count", options->count, 1, INT64_MAX, "Stop after this many messages");
  add_parsed(app, "--timeout", options->timeout, parse_duration, "DURATION",
             "Fail when no message comes for this long");
  app.add_flag("--payload-only", options->payload_only, "Leave out the topic");
  add_client_flags(app, options->client);
  app.callback([options, &exit_code] { exit_code = exit_code_of(sub(*options)); });
}

}  // namespace

void add_commands(CLI::App& app, const std::string& version, int& exit_code) {
  add_serve(app, version, exit_code);
  add_pub(app, exit_code);
  add_sub(app, exit_code);
}

}  // namespace switchyard
