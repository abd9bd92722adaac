#include "control/cli/self_description.h"

#include <fmt/format.h>

#include <sstream>

namespace switchyard {
namespace {

constexpr const char* kManualHead = R"(.TH SWITCHYARD 1 "" "switchyard {}"
.SH NAME
switchyard \- an MQTT broker, and its tools
.SH SYNOPSIS
\fBswitchyard\fR \fICOMMAND\fR [\fIOPTION\fR...]
.SH DESCRIPTION
Switchyard is an MQTT 3.1.1 and 5 broker for dedicated Linux servers.
\fBserve\fR runs it, as the service does, and most other commands call its REST API.
.SH COMMANDS
)";
constexpr const char* kManualFoot = R"(.SH FILES
.TP
.I /etc/switchyard/switchyard.toml
The service's configuration
.TP
.I /var/lib/switchyard
Its data, and \fIadmin.token\fR
.TP
.I /usr/share/doc/switchyard
The full manual
.SH EXIT STATUS
0 on success, 2 for a mistake of usage, 3 when \fBstorage verify\fR finds damage, and 1 otherwise.
)";

std::vector<const CLI::App*> commands_of(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App* each) { return !each->get_group().empty(); });
}

std::string as_roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text)
    escaped += letter == '\\' ? "\\e" : letter == '-' ? "\\-" : std::string(1, letter);
  return escaped;
}

void describe_command(const CLI::App& command, const std::string& name, std::string& page) {
  const std::vector<const CLI::App*> parts = commands_of(command);
  for (const CLI::App* const part : parts)
    describe_command(*part, name + (name.empty() ? "" : " ") + part->get_name(), page);
  if (!parts.empty()) return;
  page += fmt::format(".SS {}\n{}.\n", name, as_roff(command.get_description()));
  for (const CLI::Option* const option : command.get_options()) {
    if (option == command.get_help_ptr()) continue;
    const bool has_value = option->nonpositional() && option->get_items_expected_max() != 0;
    const std::string usual = option->get_default_str();
    page += fmt::format(
        ".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
        as_roff(option->get_name(!option->nonpositional(), option->nonpositional())),
        as_roff(has_value ? option->get_type_name() : ""),
        as_roff(option->get_description() + (usual.empty() ? "" : " (default: " + usual + ")")));
  }
}

}  // namespace

std::string manual_of(const CLI::App& program, const std::string& version) {
  std::string page = fmt::format(kManualHead, version);
  describe_command(program, "", page);
  return page + kManualFoot;
}

std::vector<std::string> completions_of(const CLI::App& program, const std::string& line) {
  const std::size_t start = line.rfind(' ') + 1;
  const std::string begun = line.substr(start);
  const CLI::App* command = &program;
  std::istringstream before(line.substr(0, start));
  for (std::string word; before >> word;) {
    for (const CLI::App* const part : commands_of(*command))
      command = part->get_name() == word ? part : command;
  }
  std::vector<std::string> words;
  for (const CLI::App* const part : commands_of(*command)) words.push_back(part->get_name());
  for (const CLI::Option* const option : command->get_options()) {
    if (begun.starts_with('-') && !option->get_lnames().empty())
      words.push_back("--" + option->get_lnames().front());
  }
  std::erase_if(words, [&](const std::string& word) { return !word.starts_with(begun); });
  return words;
}

}  // namespace switchyard
