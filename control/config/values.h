// Reads the counts, sizes, durations and CPU lists that operators write.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "dataplane/api/settings.h"

namespace switchyard {

Result<std::uint64_t> parse_count(std::string_view text, std::uint64_t least, std::uint64_t most);

// A whole number of bytes, or of KiB, MiB, GiB, kB, MB or GB.
Result<std::size_t> parse_size(std::string_view text);

// A whole number of us, ms, s, m, h or d.
Result<Duration> parse_duration(std::string_view text);

// Numbers and ranges, such as "0,2-5".
Result<std::vector<unsigned>> parse_cpu_list(std::string_view text);

}  // namespace switchyard
