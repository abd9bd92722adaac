// A report as one HTML page, which needs no other file and no script. Any thread.
#pragma once

#include <string>

#include "bench/report/report.h"

namespace switchyard::bench {

// `command` is what the user ran, and is shown as text.
std::string as_page(const Report& report, std::string_view command);

}  // namespace switchyard::bench
