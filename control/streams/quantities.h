// Sizes, durations and times, as documents write them. Reading throws a Refusal. Any thread.
#pragma once

#include "control/common/field.h"
#include "dataplane/base/time.h"

namespace switchyard {

// A number of bytes, or text such as "10GiB". Never 0.
std::uint64_t read_size(const Field& field);

Duration read_duration(const Field& field, Duration least, Duration most);
// In the largest unit that keeps it whole.
std::string duration_text(Duration duration);

// RFC 3339, from 1970 on; the zone may lack its colon, as strftime writes it. What is finer than a
// millisecond is left off.
std::optional<WallTime> parse_time(std::string_view text);
// RFC 3339, in UTC.
std::string time_text(WallTime time);

}  // namespace switchyard
