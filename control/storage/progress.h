// Tells a person how far long work has come. One thread.
#pragma once

#include <functional>
#include <string>

#include "dataplane/api/storage_tools.h"

namespace switchyard::storage {

// It may throw, to end the work.
using OnProgress =
    std::function<void(std::string_view stage, std::uint64_t bytes_done, std::uint64_t bytes)>;

// Prints a line to standard error for each second that the work takes.
OnProgress progress_printer(const Clock& clock, std::FILE* to = stderr);

// Such as "1.5 GiB".
std::string rounded_size(std::uint64_t bytes);

}  // namespace switchyard::storage
