// Reads a file, a pipe or a device to its end. It blocks, so never on a shard.
#pragma once

#include <string>

#include "dataplane/base/result.h"

namespace switchyard {

// An error names the path. More than `most_mib` MiB is one.
Result<std::string> read_whole_file(const std::string& path, std::size_t most_mib);
// The same, but "-" is standard input.
Result<std::string> read_whole_input(const std::string& path, std::size_t most_mib);

}  // namespace switchyard
