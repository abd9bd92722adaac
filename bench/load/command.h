// The command line of `switchyard bench`. This folder's namespace is `bench`, because
// `switchyard::load` is a function.
#pragma once

namespace CLI {
class App;
}

namespace switchyard::bench {

// Adds the subcommand. Its callback runs the scenario, and sets `exit_code` to 0 or 1.
void add_bench_command(CLI::App& app, int& exit_code);

}  // namespace switchyard::bench
