#include "bench/load/command.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <memory>

#include "bench/load/flags.h"
#include "bench/load/scenario.h"
#include "bench/report/page.h"
#include "bench/workload/presets.h"

namespace switchyard::bench {
namespace {

Result<> write_file(const std::string& path, std::ios::openmode mode, const std::string& text) {
  std::ofstream file(path, mode);
  file << text << std::flush;
  return file ? Result<>() : system_error(fmt::format("cannot write the report {:?}", path), errno);
}

// So that a long run is not wasted. An earlier report stays until there is a new one.
Result<> check_writable(const std::string& path) {
  std::error_code ignored;
  const bool existed = exists(std::filesystem::symlink_status(path, ignored));
  Result<> opened = write_file(path, std::ios::app, "");
  if (!existed) std::filesystem::remove(path, ignored);
  return opened;
}

Result<> run(const Flags& flags) {
  Result<Options> options = flags.options();
  if (!options) return options.error();
  const std::string& path = flags.report_path;
  if (Result<> writable = path.empty() ? Result<>() : check_writable(path); !writable)
    return writable;
  Result<Report> report = run_scenario(*options);
  if (!report) return report.error();
  fmt::print("{}", flags.json ? as_json(*report) : as_text(*report));
  return path.empty() ? Result<>()
                      : write_file(path, std::ios::trunc, as_page(*report, flags.shown()));
}

}  // namespace

void add_bench_command(CLI::App& app, int& exit_code) {
  CLI::App& command =
      *app.add_subcommand("bench", "Load a broker, check every message, and measure");
  std::string scenarios = "Scenarios:";
  for (const Workload& preset : presets())
    scenarios += fmt::format("\n  {:<17}{}", preset.name, preset.summary);
  command.footer(fmt::format("{}\n\nexpand needs the view `{}`.", scenarios, kExpandingView));

  command.callback([flags = std::make_shared<Flags>(command), &exit_code] {
    const Result<> done = run(*flags);
    if (!done) fmt::print(stderr, "switchyard bench: {}\n", done.error().message);
    exit_code = done ? 0 : 1;
  });
}

}  // namespace switchyard::bench
