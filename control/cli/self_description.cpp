#include "control/cli/self_description.h"

#include <fmt/format.h>

#include <sstream>
#include <utility>

#include "control/common/text.h"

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
.SH BROKER OPTIONS
The commands that call the REST API take these.
{}.SH COMMANDS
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
\fBlint\fR gives 1 for a warning or an error, and 2 if it cannot read its input.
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

std::string entry_of(const CLI::Option& option) {
  const bool has_value = option.nonpositional() && option.get_items_expected_max() != 0;
  const std::string usual = option.get_default_str();
  return fmt::format(
      ".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
      as_roff(option.get_name(!option.nonpositional(), option.nonpositional())),
      as_roff(has_value ? option.get_type_name() : ""),
      as_roff(option.get_description() + (usual.empty() ? "" : " (default: " + usual + ")")));
}

bool finds_the_broker(const CLI::Option* option) { return option->get_group() == "Broker"; }

std::string synopsis_of(const CLI::App& command, const std::string& name) {
  std::string line = "switchyard " + name + " [OPTION...]";
  if (!command.get_options(finds_the_broker).empty()) line += " [BROKER OPTION...]";
  for (const CLI::Option* const option : command.get_options()) {
    if (option->nonpositional()) continue;
    const std::string word = option->get_name(true) + (option->get_expected_max() > 1 ? "..." : "");
    line += option->get_required() ? " " + word : " [" + word + "]";
  }
  return line;
}

// The entries in `shared` have a section of their own.
void describe_command(const CLI::App& command, const std::string& name, const std::string& shared,
                      std::string& page) {
  const std::vector<const CLI::App*> parts = commands_of(command);
  for (const CLI::App* const part : parts)
    describe_command(*part, name + (name.empty() ? "" : " ") + part->get_name(), shared, page);
  if (!parts.empty()) return;
  page += fmt::format(".SS {}\n{}\n.PP\n{}.\n", name, as_roff(synopsis_of(command, name)),
                      as_roff(command.get_description()));
  for (const CLI::Option* const option : command.get_options()) {
    const std::string entry = entry_of(*option);
    if (option != command.get_help_ptr() && shared.find(entry) == std::string::npos) page += entry;
  }
  if (const std::string footer = command.get_footer(); !footer.empty())
    page += fmt::format(".PP\n.nf\n{}\n.fi\n", as_roff(footer));
}

// Empty unless it is a flag whose help lists its values, as a|b.
std::vector<std::string> choices_of(const CLI::App& command, const std::string& flag) {
  const CLI::Option* const option =
      flag.starts_with("--") ? command.get_option_no_throw(flag) : nullptr;
  const auto choices = split(option == nullptr ? "" : option->get_type_name(), '|');
  return choices.size() > 1 ? choices : std::vector<std::string>();
}

}  // namespace

std::string manual_of(const CLI::App& program, const std::string& version) {
  std::string shared;
  for (const CLI::Option* const option :
       std::as_const(*program.get_subcommand("status")).get_options(finds_the_broker))
    shared += entry_of(*option);
  std::string page = fmt::format(kManualHead, version, shared);
  describe_command(program, "", shared, page);
  return page + kManualFoot;
}

std::vector<std::string> completions_of(const CLI::App& program, const std::string& line) {
  const std::size_t start = line.rfind(' ') + 1;
  const std::string begun = line.substr(start);
  const CLI::App* command = &program;
  std::istringstream before(line.substr(0, start));
  std::string last;
  for (std::string word; before >> word; last = word) {
    for (const CLI::App* const part : commands_of(*command))
      command = part->get_name() == word ? part : command;
  }
  std::vector<std::string> words = choices_of(*command, last);
  for (const CLI::App* const part : commands_of(*command)) words.push_back(part->get_name());
  for (const CLI::Option* const option : command->get_options()) {
    if (begun.starts_with('-') && !option->get_lnames().empty())
      words.push_back("--" + option->get_lnames().front());
  }
  std::erase_if(words, [&](const std::string& word) { return !word.starts_with(begun); });
  return words;
}

}  // namespace switchyard
