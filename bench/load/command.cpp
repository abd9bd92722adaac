#include "bench/load/command.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "bench/load/payload.h"
#include "bench/load/scenario.h"

namespace switchyard::bench {
namespace {

constexpr double kMaxSeconds = 1e6;

struct Arguments {
  Options options;
  std::string broker = options.broker.text();
  std::string subscriber_broker;
  std::string version = "3.1.1";
  bool json = false;
};

void add_seconds(CLI::App& command, const std::string& name, Duration& value, double least,
                 const std::string& help) {
  using Seconds = std::chrono::duration<double>;
  const auto set = [&value](double seconds) {
    value = std::chrono::round<Duration>(Seconds(seconds));
  };
  command.add_option_function<double>(name, set, help)
      ->check(CLI::Range(least, kMaxSeconds).description(""))
      ->type_name("SECONDS")
      ->default_str(fmt::format("{:g}", Seconds(value).count()));
}

void add_connection_options(CLI::App& command, Arguments& arguments) {
  Options& options = arguments.options;
  command.add_option("--broker", arguments.broker, "The broker's address")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  CLI::Option* const address =
      command
          .add_option("--dpdk-address", options.dpdk_address,
                      "Connect over DPDK, from this address and one more for each 64,000 clients")
          ->type_name("IP/PREFIX");
  command
      .add_option("--subscriber-broker", arguments.subscriber_broker,
                  "Another node, for the subscribers")
      ->type_name("HOST:PORT")
      ->excludes(address);
  command.add_option("--dpdk-eal", options.dpdk_eal, "DPDK's own arguments, which name the device")
      ->type_name("ARGUMENTS")
      ->needs(address);
  command.add_flag("--tls", options.tls, "Use TLS, without checking the broker's certificate");
  command
      .add_option("--protocol", options.protocol, "What to speak; relay is for switchyard-floor")
      ->check(CLI::IsMember({"mqtt", "nats", "relay"}))
      ->capture_default_str();
  command.add_option("--mqtt-version", arguments.version, "The version of MQTT")
      ->check(CLI::IsMember({"3.1.1", "5"}))
      ->capture_default_str();
  CLI::Option* username = command.add_option("--username", options.username, "Every client's name");
  command.add_option("--password", options.password, "Every client's password")->needs(username);
  command
      .add_option("--publisher-ids", options.publisher_ids,
                  "Client ids for pairs or qos1, as a,b,...: one pair for each")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      .add_option("--subscriber-ids", options.subscriber_ids,
                  "The same for the subscribers, in the order of their publishers")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_load_options(CLI::App& command, Options& options) {
  add_seconds(command, "--seconds", options.duration, 0.001, "How long to measure");
  add_seconds(command, "--warm-up", options.warm_up, 0,
              "How long to publish before measuring, or to rest before reading memory");
  add_seconds(command, "--timeout", options.timeout, 0.001, "Fail after this long a silence");
  command
      .add_option("--scale", options.scale,
                  "Shrink the counts of clients and topics by this factor")
      ->check(CLI::Range(0.0, 1.0))
      ->capture_default_str();
  command.add_option("--payload-bytes", options.payload_bytes, "The size of each payload")
      ->check(CLI::Range(kMinPayloadBytes, kMiB))
      ->capture_default_str();
  command
      .add_option(
          "--window", options.window_messages,
          "How many messages a publisher may have on their way; each scenario has a default")
      ->check(CLI::Range(1, 1'000'000));
  command.add_option("--rate", options.messages_per_second, "Messages a second, for latency")
      ->check(CLI::Range(1, 10'000'000))
      ->capture_default_str();
}

void add_durable_options(CLI::App& command, Options& options) {
  command
      .add_option("--messages", options.messages,
                  "How many ingest stores at least, in place of --seconds; how many consume awaits")
      ->check(CLI::NonNegativeNumber.description(""));
  command.add_option("--filter", options.filter, "What consume subscribes to")
      ->capture_default_str();
  command.add_flag("--persistent", options.persistent, "Give the subscribers persistent sessions");
  command
      .add_option("--bare-disk", options.bare_disk,
                  "Run ingest or commit with no broker, as appends and syncs of a new file here")
      ->type_name("FOLDER");
}

void add_view_options(CLI::App& command, Options& options) {
  command.add_flag("--through-view", options.through_view,
                   fmt::format("Publish under depot/, for the view `{}`", kPathOnlyView));
  command.add_flag("--retain", options.retain, "Have expand publish its documents as retained");
}

Result<Report> run(Arguments& arguments) {
  Result<io::Endpoint> broker = io::parse_endpoint(arguments.broker);
  if (!broker) return Error{"--broker: " + broker.error().message};
  arguments.options.broker = *broker;
  if (!arguments.subscriber_broker.empty()) {
    broker = io::parse_endpoint(arguments.subscriber_broker);
    if (!broker) return Error{"--subscriber-broker: " + broker.error().message};
    arguments.options.subscriber_broker = *broker;
  }
  arguments.options.version = arguments.version == "5" ? mqtt::Version::v5 : mqtt::Version::v311;
  return run_scenario(arguments.options);
}

}  // namespace

void add_bench_command(CLI::App& app, int& exit_code) {
  CLI::App& command =
      *app.add_subcommand("bench", "Load a broker, check every message, and measure");
  std::string scenarios = "Scenarios:";
  for (const Workload& workload : workloads()) {
    scenarios += fmt::format("\n  {:<11}{}", workload.name, workload.summary);
  }
  command.footer(fmt::format("{}\n\nexpand needs the view `{}`.", scenarios, kExpandingView));

  const auto arguments = std::make_shared<Arguments>();
  command.add_option("SCENARIO", arguments->options.scenario, "One of those below")->required();
  add_connection_options(command, *arguments);
  add_load_options(command, arguments->options);
  add_durable_options(command, arguments->options);
  add_view_options(command, arguments->options);
  command
      .add_option("--pid", arguments->options.broker_pids,
                  "The broker's process, to read its CPU time and memory; a cluster's as a,b,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::PositiveNumber.description(""));
  command.add_flag("--json", arguments->json, "Report as JSON");

  command.callback([arguments, &exit_code] {
    Result<Report> report = run(*arguments);
    if (report) {
      fmt::print("{}", arguments->json ? as_json(*report) : as_text(*report));
    } else {
      fmt::print(stderr, "switchyard bench: {}\n", report.error().message);
    }
    exit_code = report ? 0 : 1;
  });
}

}  // namespace switchyard::bench
