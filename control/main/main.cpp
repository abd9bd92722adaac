// The one binary: it joins the broker's commands, the REST API's and the load generator's.
#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>

#include "bench/load/command.h"
#include "control/cli/commands.h"
#include "control/remote/commands.h"

// Null in a build without mimalloc.
extern "C" [[gnu::weak]] void mi_register_error(void (*handler)(int, void*), void* argument);

namespace {

constexpr int kBadUsage = 2;

// Where `new` fails, mimalloc aborts without a word.
void report_allocator_error(int error, void* /*argument*/) {
  if (error == ENOMEM)
    std::fputs("switchyard: out of memory: raise its limit, or lower --max-memory\n", stderr);
}

int run(int argc, char** argv) {
  CLI::App app("Switchyard, an MQTT broker", "switchyard");
  app.set_version_flag("--version", "switchyard " SWITCHYARD_VERSION);
  app.require_subcommand(0, 1);
  int exit_code = 0;
  switchyard::add_commands(app, SWITCHYARD_VERSION, exit_code);
  switchyard::remote::add_commands(app, exit_code);
  switchyard::bench::add_bench_command(app, exit_code);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ExtrasError&) {
    const std::vector<std::string> extras = app.remaining(true);
    std::fprintf(stderr, "switchyard: unknown command or argument \"%s\" (see --help)\n",
                 extras.at(0).c_str());
    return kBadUsage;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    std::fprintf(stderr, "switchyard: %s (see --help)\n", error.what());
    return kBadUsage;
  }
  if (!app.get_subcommands().empty()) return exit_code;
  std::fputs(app.help().c_str(), stderr);
  return kBadUsage;
}

}  // namespace

int main(int argc, char** argv) {
  if (mi_register_error != nullptr) mi_register_error(report_allocator_error, nullptr);
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "switchyard: %s\n", error.what());
    return 1;
  }
}
