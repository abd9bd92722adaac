// Puts the REST API's verbs on the command line.
#pragma once

#include "control/remote/connection.h"

namespace CLI {
class App;
}

namespace switchyard::remote {

// The flags that say where the broker is, and with which token to ask it.
void add_access(CLI::App& app, Access& access);

// The one that is chosen runs during parsing, and sets `exit_code`.
void add_commands(CLI::App& app, int& exit_code);

}  // namespace switchyard::remote
