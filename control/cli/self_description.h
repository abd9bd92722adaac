// The manual page and the shells' completions, both made from the commands themselves.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace switchyard {

// In roff.
std::string manual_of(const CLI::App& program, const std::string& version);
// For the last word of a command line, which ends at the cursor. None where a file may be meant.
std::vector<std::string> completions_of(const CLI::App& program, const std::string& line);

}  // namespace switchyard
