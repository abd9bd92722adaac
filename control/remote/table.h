// Text for a terminal. Any thread.
#pragma once

#include <string>
#include <vector>

namespace switchyard::remote {

using Row = std::vector<std::string>;

// With control characters and those that turn the text's direction escaped, since clients choose
// their own ids and topics.
std::string printable(std::string_view text);

// In aligned columns, with each cell made printable.
std::string format_table(std::vector<Row> rows);

}  // namespace switchyard::remote
