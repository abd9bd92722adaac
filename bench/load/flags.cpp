#include "bench/load/flags.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "bench/load/sweep.h"
#include "bench/workload/payload.h"
#include "bench/workload/presets.h"
#include "bench/workload/shaping.h"

namespace switchyard::bench {
namespace {

using namespace std::chrono_literals;
using enum Measure;

constexpr double kLongestTime = 1e6;
constexpr std::size_t kMostSubscribers = 1'000'000;
constexpr std::size_t kLargestWindow = 1'000'000;
constexpr std::size_t kLargestPayload = 16 * kMiB;

bool always(const Workload& /*workload*/) { return true; }

// For `expand`, whose shape and payloads are fixed, `measures` is true and `has_plain` is not.
template <Measure... kKinds>
bool measures(const Workload& workload) {
  return ((workload.measure == kKinds) || ...);
}

template <Measure... kKinds>
bool has_plain(const Workload& workload) {
  return measures<kKinds...>(workload) && !workload.expands;
}

bool has_subscribers(const Workload& workload) { return workload.audiences != 0; }

CLI::Validator from(std::size_t least, std::size_t most) {
  return CLI::Range(least, most).description("");
}

Error misapplied(const CLI::Option& flag, bool (*applies)(const Workload&), std::string_view name) {
  std::vector<std::string_view> fitting;
  for (const Workload& preset : presets()) {
    if (applies(preset)) fitting.push_back(preset.name);
  }
  return {fmt::format("{} does not apply to {}; it is for {}", flag.get_name(), name,
                      fmt::join(fitting, ", "))};
}

}  // namespace

template <typename Value>
CLI::Option* Flags::add(const std::string& name, Value& value, Applies applies,
                        const std::string& help) {
  CLI::Option* option = nullptr;
  if constexpr (std::is_same_v<Value, bool>) {
    option = command_.add_flag(name, value, help);
  } else if constexpr (std::is_invocable_v<Value, double>) {
    option = command_.add_option_function<double>(name, value, help);
  } else if constexpr (std::is_invocable_v<Value, std::string>) {
    option = command_.add_option_function<std::string>(name, value, help);
  } else {
    option = command_.add_option(name, value, help);
  }
  scopes_.emplace_back(option, applies);
  return option->group(group_);
}

CLI::Option* Flags::add_time(const std::string& name, Duration& value, Duration unit, double least,
                             Applies applies, const std::string& help) {
  const auto set = [&value, unit](double count) {
    value = std::chrono::round<Duration>(count * unit);
  };
  return add(name, set, applies, help)
      ->check(CLI::Range(least, kLongestTime).description(""))
      ->type_name(unit == 1s ? "SECONDS" : "MS")
      ->default_str(fmt::format("{:g}", 1.0 * value / unit));
}

template <typename Value>
void Flags::add_choice(const std::string& name, std::optional<Value>& value,
                       const std::vector<std::pair<std::string, Value>>& choices, Applies applies,
                       const std::string& help) {
  const auto set = [&value, choices](const std::string& word) {
    for (const auto& [spelling, meaning] : choices) {
      if (spelling == word) value = meaning;
    }
  };
  add(name, set, applies, help)->check(CLI::IsMember(choices));
}

Flags::Flags(CLI::App& command) : command_(command) {
  command.add_option("SCENARIO", options_.scenario, "One of those below")->required();
  add_shape();
  add_protocol();
  add_connection();
  add_measuring();
}

void Flags::add_shape() {
  group_ = "The traffic, where the scenario gives the defaults";
  Overrides& shape = options_.shape;
  add("--publishers", shape.publishers,
      has_plain<messages, storing, consuming, idle_memory, looking_up, reconnecting>,
      "How many clients publish")
      ->check(from(1, UINT16_MAX));
  add("--subscribers", shape.subscribers, has_plain<messages>, "How many clients subscribe")
      ->check(from(1, kMostSubscribers));
  add("--topics", shape.topics, has_plain<messages, storing, consuming, looking_up>,
      "How many topics each publisher goes through")
      ->check(from(1, Topics::kMaxDevices));
  add_choice("--routing", shape.routing,
             {{"region", Routing::by_region},
              {"topic", Routing::exact},
              {"wildcard", Routing::by_device},
              {"all", Routing::everything}},
             has_plain<messages>,
             "Subscribers divide the topics by one # filter each, by name, or by a wildcard filter "
             "for each topic; or each takes all");
  add("--interleave", shape.interleave, has_plain<messages>,
      "A publisher's topics go to all the subscribers in turn, not to one");
  add("--shared", shape.shared, has_plain<messages>, "The subscribers are one shared group");
  add("--filter", options_.filter, has_plain<messages, consuming>,
      "A filter that takes all the messages; consume's default is $sub/bench/fleet/all");
  add("--payload-bytes", shape.payload_bytes,
      has_plain<messages, storing, storing_latency, consuming, looking_up, client_memory>,
      "The size of each payload")
      ->check(CLI::Range(kMinPayloadBytes, kLargestPayload));
  add("--rate", shape.rate, measures<messages>,
      "Messages a second from all publishers together; without it, as many as arrive")
      ->check(from(1, kHighestRate));
  add("--batch", shape.batch, measures<messages, storing>, "How many messages share a write")
      ->check(from(1, kLargestWindow));
  add("--window", shape.window, measures<messages, storing, client_memory, reconnecting>,
      "How many messages a publisher may have on their way; in storm, how many handshakes")
      ->check(from(1, kLargestWindow));
  add("--inflight", shape.inflight, measures<messages>,
      "How many messages a publisher may have unacknowledged")
      ->check(from(1, UINT16_MAX));
  add("--scale", shape.scale, always, "Shrink the counts of clients and topics by this factor")
      ->check(CLI::Range(0.0, 1.0));
  add("--through-view", shape.through_view, has_plain<messages>,
      fmt::format("Publish under depot/, for the view `{}`", kPathOnlyView));
}

void Flags::add_protocol() {
  group_ = "The protocol";
  Overrides& shape = options_.shape;
  add("--qos", shape.qos, measures<messages, storing, storing_latency, consuming>,
      "Of the messages and the subscriptions")
      ->check(CLI::Range(0, 2));
  const std::vector<std::pair<std::string, mqtt::Version>> versions{{"3.1.1", mqtt::Version::v311},
                                                                    {"5", mqtt::Version::v5}};
  add_choice("--mqtt-version", shape.version, versions, always, "The version of MQTT");
  add_choice("--subscriber-version", shape.subscriber_version, versions, measures<messages>,
             "Another version for the subscribers");
  add("--properties", shape.properties, measures<messages, storing, storing_latency>,
      "Give each message an expiry, a content type and a user property");
  add("--retain", shape.retain, measures<messages>, "Publish every message as retained");
  add("--persistent", shape.persistent,
      measures<messages, storing, storing_latency, consuming, idle_memory, connecting>,
      "Give every client a persistent session");
  add("--persistent-subscribers", shape.persistent_subscribers, measures<messages>,
      "Give only the subscribers persistent sessions");
  add("--keep", options_.keeps_state, always,
      "Leave persistent sessions and retained messages on the broker");
  add("--protocol", options_.protocol, always, "What to speak; relay is for switchyard-floor")
      ->check(CLI::IsMember({"mqtt", "nats", "relay"}))
      ->capture_default_str();
}

void Flags::add_connection() {
  group_ = "The connections";
  Overrides& shape = options_.shape;
  add("--broker", broker_, always, "The broker's address")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  CLI::Option* const address =
      add("--dpdk-address", options_.dpdk_address, always,
          "Connect over DPDK, from this address and one more for each 64,000 clients")
          ->type_name("IP/PREFIX");
  add("--dpdk-eal", options_.dpdk_eal, always, "DPDK's own arguments, which name the device")
      ->type_name("ARGUMENTS")
      ->needs(address);
  add("--subscriber-broker", subscriber_broker_, has_subscribers,
      "Another node, for the subscribers")
      ->type_name("HOST:PORT")
      ->excludes(address);
  add("--tls", shape.tls, always, "Use TLS, without checking the broker's certificate");
  add("--no-resume", no_resume_, measures<connecting, reconnecting>,
      "Make every TLS handshake a full one");
  add("--websocket", shape.websocket, always, "Use WebSocket, on the path /mqtt");
  add("--username", options_.username, always, "Every client's user name");
  add("--user-per-client", shape.user_per_client, always,
      "Log in with the client id as the user name: benchsub0 and on, and dev1000 and on, as in the "
      "publisher's first topic");
  add("--password", options_.password, always, "Every client's password");
  for (const auto& [name, ids] : {std::pair("--publisher-ids", &options_.publisher_ids),
                                  std::pair("--subscriber-ids", &options_.subscriber_ids)}) {
    add(name, *ids, has_plain<messages>, "Client ids as a,b,...: one pair for each")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->excludes("--publishers", "--subscribers");
  }
}

void Flags::add_measuring() {
  group_ = "Measuring";
  CLI::Option* const seconds =
      add_time("--seconds", options_.duration, 1s, 0.001,
               measures<messages, storing, storing_latency, looking_up, connecting>,
               "How long to measure; in a sweep, each rate");
  CLI::Option* const warm_up = add_time(
      "--warm-up", options_.warm_up, 1s, 0,
      [](const Workload& workload) { return workload.measure != consuming; },
      "How long to run before measuring, or to rest before reading memory");
  add_time("--timeout", options_.timeout, 1s, 0.001, always, "Fail after this long a silence");
  add("--messages", options_.messages, measures<storing, consuming>,
      "How many ingest stores at least, in place of --seconds; how many consume awaits")
      ->check(CLI::NonNegativeNumber.description(""))
      ->excludes(seconds, warm_up);
  CLI::Option* const sweeps =
      add("--sweep", options_.sweeps, has_plain<messages>,
          "Raise the rate from --rate, or from 1,000, until latency breaks");
  add_time("--max-latency", options_.max_latency, 1ms, 0.001, always,
           "The p99 above which a sweep takes latency as broken")
      ->needs(sweeps);
  add("--pid", options_.broker_pids, always,
      "The broker's process, to read its CPU time and memory; a cluster's as a,b,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::PositiveNumber.description(""));
  add("--bare-disk", options_.bare_disk, measures<storing, storing_latency>,
      "Run with no broker, as appends and syncs of a new file here")
      ->type_name("FOLDER")
      ->excludes("--broker", "--pid", "--messages", "--qos", "--persistent", "--tls",
                 "--websocket");
  add("--json", json, always, "Report as JSON");
  add("--report", report_path, always, "Also write an HTML page with plots")->type_name("FILE");
}

Result<Options> Flags::options() const {
  Result<Workload> preset = preset_named(options_.scenario);
  if (!preset) return preset.error();
  for (const auto& [flag, applies] : scopes_) {
    if (flag->count() != 0 && !applies(*preset)) return misapplied(*flag, applies, preset->name);
  }
  Options options = options_;
  options.resumes_tls = !no_resume_;
  Result<io::Endpoint> broker = io::parse_endpoint(broker_);
  if (!broker) return Error{"--broker: " + broker.error().message};
  options.broker = *broker;
  if (subscriber_broker_.empty()) return options;
  broker = io::parse_endpoint(subscriber_broker_);
  if (!broker) return Error{"--subscriber-broker: " + broker.error().message};
  options.subscriber_broker = *broker;
  return options;
}

std::string Flags::shown() const {
  std::string line = "switchyard bench " + options_.scenario;
  for (const auto& [flag, applies] : scopes_) {
    if (flag->count() == 0 || flag->check_lname("password")) continue;
    line += " " + flag->get_name();
    if (flag->get_expected() != 0) line += fmt::format(" {}", fmt::join(flag->results(), ","));
  }
  return line;
}

}  // namespace switchyard::bench
