// The command line's verbs and flags.
#pragma once

#include <string>

namespace CLI {
class App;
}

namespace switchyard {

// Adds `serve`, `check`, `pub` and `sub`. The one that is chosen runs during parsing, and sets
// `exit_code`.
void add_commands(CLI::App& app, const std::string& version, int& exit_code);

}  // namespace switchyard
