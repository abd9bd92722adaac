#include "control/remote/commands.h"

#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>

#include "control/remote/invocation.h"

namespace switchyard::remote {

void add_access(CLI::App& app, Access& access) {
  app.option_defaults()->group("Broker");
  app.add_option("--admin", access.admin, "The admin port, or https://HOST:PORT")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  app.add_option("--ca-file", access.ca_file, "Whom to trust for https (default: the system's)")
      ->type_name("FILE");
  app.add_option("--token-file", access.token_file, "The token (default: SWITCHYARD_TOKEN)")
      ->type_name("FILE");
  app.add_option("--data-dir", access.data_folder, "Where admin.token is, failing those")
      ->type_name("DIR")
      ->capture_default_str();
}

namespace {

const char* type_name_of(const Argument& argument) {
  switch (argument.use) {
    case Use::document:
    case Use::file_text:
    case Use::file_json:
    case Use::file_bytes: return "FILE";
    case Use::number: return "N";
    default: return argument.has_names() ? "NAME=VALUE" : "TEXT";
  }
}

void add_argument(CLI::App& app, const Argument& argument, std::vector<std::string>& values) {
  if (argument.is_switch()) {
    app.add_flag_callback(
        argument.name, [&values] { values = {"true"}; }, argument.help);
    return;
  }
  const bool is_bracketed = argument.name.starts_with('[');
  const std::string name =
      is_bracketed ? argument.name.substr(1, argument.name.size() - 2) : argument.name;
  const auto take = [&values](const CLI::results_t& given) {
    values = given;
    return true;
  };
  CLI::Option* const option = app.add_option(name, CLI::callback_t(take), argument.help);
  option->type_name(type_name_of(argument));
  option->required(!is_bracketed && !name.starts_with('-'));
  if (argument.repeats()) option->take_all();
  if (argument.repeats() && !name.starts_with('-')) option->expected(1, -1)->allow_extra_args();
}

Result<> print(Result<std::string> text) {
  if (!text) return text.error();
  const std::string& bytes = *text;
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
      std::fflush(stdout) != 0) {
    return system_error("cannot write the output", errno);
  }
  return {};
}

void add_verb(CLI::App& parent, const Verb& verb, int& exit_code) {
  const auto invocation = std::make_shared<Invocation>();
  invocation->values.resize(verb.arguments.size());
  CLI::App& app = *parent.add_subcommand(verb.name, verb.help);
  for (std::size_t index = 0; index < verb.arguments.size(); ++index)
    add_argument(app, verb.arguments[index], invocation->values[index]);
  app.add_flag("--json", invocation->wants_json, "Print JSON");
  add_access(app, invocation->access);
  app.callback([&verb, invocation, &exit_code] {
    const Result<> printed = print(invoke(verb, *invocation));
    if (!printed) std::fprintf(stderr, "switchyard: %s\n", printed.error().message.c_str());
    exit_code = printed ? 0 : 1;
  });
}

}  // namespace

void add_commands(CLI::App& app, int& exit_code) {
  std::map<std::string, CLI::App*> groups = {{"", &app}};
  for (const Verb& verb : all_verbs()) {
    CLI::App*& group = groups[verb.group];
    if (group == nullptr)
      group = app.add_subcommand(verb.group, help_of_group(verb.group))->require_subcommand(1);
    add_verb(*group, verb, exit_code);
  }
}

}  // namespace switchyard::remote
