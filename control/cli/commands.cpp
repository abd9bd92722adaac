#include "control/cli/commands.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "control/cli/configured.h"
#include "control/cli/demo_command.h"
#include "control/cli/lint_command.h"
#include "control/cli/pub_sub.h"
#include "control/cli/self_description.h"
#include "control/config/setting.h"
#include "control/config/values.h"
#include "control/doctor/command.h"
#include "control/import/import_command.h"
#include "control/remote/commands.h"
#include "control/storage/verbs.h"

namespace switchyard {
namespace {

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

template <typename Number>
void add_count(CLI::App& app, const std::string& flag, Number& target, std::uint64_t least,
               std::uint64_t most, const std::string& help) {
  const auto parse = [=](std::string_view text) -> Result<Number> {
    return static_cast<Number>(or_refuse(flag, parse_count(text, least, most)));
  };
  CLI::Option* const option = add_parsed(app, flag, target, parse, "N", help);
  if (static_cast<std::uint64_t>(target) >= least) option->default_str(std::to_string(target));
}

int exit_code_of(const Result<>& outcome) {
  if (outcome) return 0;
  fmt::print(stderr, "switchyard: {}\n", outcome.error().message);
  return 1;
}

// A bad value is refused here, as a mistake of usage. It is read again over the file's.
void add_setting(CLI::App& app, const Setting& setting, Overrides& overrides) {
  const auto store = [&](const std::string& text) {
    ConfigDraft trial;
    or_refuse(setting.flag, setting.value.apply(trial, text));
    overrides.values[setting.key] = text;
  };
  CLI::Option* const option =
      setting.value.kind == ValueKind::boolean
          ? app.add_flag_function(
                setting.flag, [=](std::int64_t times) { store(times > 0 ? "true" : "false"); },
                setting.help)
          : app.add_option_function<std::string>(setting.flag, store, setting.help)
                ->type_name(setting.value.type_name)
                ->default_str(setting.value.default_text);
  if (setting.key.starts_with("limits.")) option->group("Limits");
  if (setting.key.starts_with("dpdk.")) option->group("DPDK");
  if (setting.key.starts_with("cluster.")) option->group("Cluster");
}

void add_serve(CLI::App& parent, const std::string& version, int& exit_code) {
  const auto request = std::make_shared<ServeRequest>(ServeRequest{version});
  CLI::App& app = *parent.add_subcommand("serve", "Run the broker");
  app.add_option("--config", request->file, "A TOML file of settings, which flags override")
      ->type_name("FILE");
  app.add_option("--listen", request->overrides.listen,
                 "Where to take MQTT clients, in place of the file's listeners; may be repeated")
      ->type_name("HOST:PORT")
      ->default_str("127.0.0.1:1883, or port 1883 of --dpdk-address");
  for (const Setting& setting : all_settings()) {
    if (!setting.flag.empty()) add_setting(app, setting, request->overrides);
  }
  app.callback([request, &exit_code] { exit_code = exit_code_of(serve_configured(*request)); });
}

void add_demo(CLI::App& parent, const std::string& version, int& exit_code) {
  const auto request = std::make_shared<DemoRequest>(DemoRequest{version});
  CLI::App& app = *parent.add_subcommand("demo", "Run a throwaway broker with a simulated fleet");
  add_parsed(app, "--listen", request->listen, io::parse_endpoint, "HOST:PORT",
             "Where to take MQTT clients (default: 127.0.0.1:1883, or any port if that is taken)");
  add_parsed(app, "--admin", request->admin, io::parse_endpoint, "HOST:PORT",
             "Where to serve the console (default: 127.0.0.1:8383, or any port if that is taken)");
  app.callback([request, &exit_code] { exit_code = exit_code_of(run_demo(*request)); });
}

void add_check(CLI::App& parent, int& exit_code) {
  const auto file = std::make_shared<std::string>();
  CLI::App& app = *parent.add_subcommand("check", "Check a configuration and its certificates");
  app.add_option("FILE", *file, "A TOML file, as for serve --config")->required();
  app.callback([file, &exit_code] { exit_code = exit_code_of(check(*file)); });
}

void add_doctor(CLI::App& parent, int& exit_code) {
  const auto request = std::make_shared<doctor::Request>();
  CLI::App& app = *parent.add_subcommand("doctor", "Read this host, and say what to change");
  app.add_option("--config", request->file, "The broker's (default: the package's, if it is there)")
      ->type_name("FILE");
  for (const char* const key : {"data_dir", "shards", "cpus", "busy_poll"})
    add_setting(app, *find_setting(key), request->overrides);
  app.add_flag("--json", request->wants_json, "Print JSON");
  app.callback([request, &exit_code] { exit_code = exit_code_of(doctor::run(*request)); });
}

// For the package, so the help leaves them out.
void add_self_description(CLI::App& parent, const std::string& version) {
  parent.add_subcommand("manual")->group("")->callback(
      [&parent, version] { fmt::print("{}", manual_of(parent, version)); });
  CLI::App& complete = *parent.add_subcommand("complete")->group("");
  const auto line = std::make_shared<std::string>();
  complete.add_option("--line", *line);
  complete.callback([&parent, line] {
    for (const std::string& word : completions_of(parent, *line)) fmt::print("{}\n", word);
  });
}

std::size_t position_among(std::span<const std::string_view> names, const std::string& flag,
                           const std::string& text) {
  const auto found = std::ranges::find(names, text);
  if (found != names.end()) return found - names.begin();
  throw CLI::ValidationError(flag,
                             fmt::format("\"{}\" is not one of {}", text, fmt::join(names, ", ")));
}

void add_lint(CLI::App& parent, int& exit_code) {
  const auto request = std::make_shared<LintRequest>();
  CLI::App& app = *parent.add_subcommand("lint", "Check topics against a naming convention");
  const auto add_repeated = [&](const char* flag, std::vector<std::string>& values,
                                const char* type, const std::string& help) {
    app.add_option(flag, values, help + "; may be repeated")
        ->type_name(type)
        ->allow_extra_args(false);
  };
  // A list of CLI11's own would split a topic such as [a,b]. A plain positional takes words until
  // it has the least that it expects, and with take_all it is content with fewer.
  const auto take_topics = [request](const CLI::results_t& given) {
    request->topics = given;
    return true;
  };
  app.add_option("TOPIC", CLI::callback_t(take_topics), "A topic, or a template such as a/{b}")
      ->take_all()
      ->expected(1 << 20, -1);
  add_repeated("-f,--file", request->files, "FILE",
               "One a line, or an AsyncAPI document; - is standard input");
  const auto profile = [](const std::string& text) -> Result<lint::Profile> {
    return static_cast<lint::Profile>(position_among(lint::kProfileNames, "--profile", text));
  };
  add_parsed(app, "--profile", request->options.profile, profile, "hierarchy|dotted",
             "The convention")
      ->default_str("hierarchy");
  const auto disabled = std::make_shared<std::vector<std::string>>();
  add_repeated("--disable", *disabled, "RULE", "Switch a rule off");
  add_repeated("--subscription", request->subscriptions, "NAME", "For dotted, a subscription");
  add_repeated("--environment", request->environments, "NAME",
               "For dotted, in place of dev, qa, staging and prod");
  app.add_flag("--json", request->wants_json, "Print JSON");
  app.callback([request, disabled, &exit_code] {
    for (const std::string& rule : *disabled)
      request->options.disabled.set(position_among(lint::kRuleNames, "--disable", rule));
    exit_code = run_lint(*request);
  });
}

void add_import(CLI::App& parent, int& exit_code) {
  struct Paths {
    std::string file;
    std::string output = ".";
  };
  const auto paths = std::make_shared<Paths>();
  CLI::App& app = *parent.add_subcommand("import", "Carry over another broker's set-up")
                       ->require_subcommand(1)
                       ->add_subcommand("mosquitto", "Its settings, passwords and ACLs");
  app.add_option("FILE", paths->file, "A mosquitto.conf")->required();
  app.add_option("--output", paths->output, "Where to write switchyard.toml and rules.json")
      ->type_name("DIR")
      ->capture_default_str();
  app.callback([paths, &exit_code] {
    exit_code = exit_code_of(import::import_mosquitto(paths->file, paths->output));
  });
}

void add_storage_verbs(CLI::App& parent, int& exit_code) {
  const auto request = std::make_shared<storage::Request>();
  const auto add = [&](CLI::App& group, const char* name, const char* help, auto run) -> CLI::App& {
    CLI::App& app = *group.add_subcommand(name, help);
    app.add_flag("--json", request->wants_json, "Print JSON");
    app.callback([request, run, &app, &exit_code] {
      const CLI::Option* const admin = app.get_option_no_throw("--admin");
      request->names_broker = admin != nullptr && !admin->empty();
      exit_code = run(*request);
    });
    return app;
  };
  CLI::App& group = *parent.add_subcommand("storage", "Check or mend a stopped broker's data")
                         ->require_subcommand(1);
  CLI::App& verify =
      add(group, "verify", "Read everything, and report what is damaged", storage::run_verify);
  CLI::App& repair =
      add(group, "repair", "Set damage aside, so that the broker can start", storage::run_repair);
  CLI::App& backup =
      add(parent, "backup", "Copy a broker's data, running or stopped", storage::run_backup);
  CLI::App& restore =
      add(parent, "restore", "Make a data folder from a backup", storage::run_restore);
  backup.add_option("FOLDER", request->backup, "A new or empty one, on the broker's machine")
      ->required();
  restore.add_option("FOLDER", request->backup, "The backup")->required();
  remote::add_access(backup, request->access);
  backup.get_option("--data-dir")
      ->description("The data folder, or only where admin.token is, with --admin");
  for (CLI::App* const app : {&verify, &repair, &restore}) {
    app->add_option("--data-dir", request->access.data_folder,
                    app == &restore ? "A new or empty folder" : "The data folder")
        ->type_name("DIR")
        ->capture_default_str();
  }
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
  add_demo(app, version, exit_code);
  add_check(app, exit_code);
  add_doctor(app, exit_code);
  add_self_description(app, version);
  add_lint(app, exit_code);
  add_import(app, exit_code);
  add_storage_verbs(app, exit_code);
  add_pub(app, exit_code);
  add_sub(app, exit_code);
}

}  // namespace switchyard
