// Puts the REST API's verbs on the command line.
#pragma once

namespace CLI {
class App;
}

namespace switchyard::remote {

// The one that is chosen runs during parsing, and sets `exit_code`.
void add_commands(CLI::App& app, int& exit_code);

}  // namespace switchyard::remote
