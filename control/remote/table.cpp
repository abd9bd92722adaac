#include "control/remote/table.h"

#include <fmt/core.h>

#include <algorithm>

namespace switchyard::remote {
namespace {

// A longer cell pushes the rest of its own row, and no other.
constexpr std::size_t kWidestColumn = 60;

std::size_t width_of(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

// Whether the text starts with a character from `first` to `last`, which are of one size.
bool starts_in(std::string_view text, std::string_view first, std::string_view last) {
  const std::string_view start = text.substr(0, first.size());
  return start.size() == first.size() && start >= first && start <= last;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(text[at]); };
    std::size_t size = 1;
    if (byte(0) < ' ' || byte(0) == 0x7F) {
      shown += fmt::format("\\x{:02x}", byte(0));
    } else if (starts_in(text, "\xC2\x80", "\xC2\x9F")) {
      shown += fmt::format("\\u{:04x}", byte(1));
      size = 2;
    } else if (byte(0) == 0xE2 && (starts_in(text.substr(1), "\x80\xA8", "\x80\xAE") ||
                                   starts_in(text.substr(1), "\x81\xA6", "\x81\xA9"))) {
      shown += fmt::format("\\u{:04x}", 0x2000 | (byte(1) & 0x3F) << 6 | (byte(2) & 0x3F));
      size = 3;
    } else {
      shown += text[0];
    }
    text.remove_prefix(size);
  }
  return shown;
}

std::string format_table(std::vector<Row> rows) {
  std::vector<std::size_t> widths;
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], std::min(width_of(row[column]), kWidestColumn));
    }
  }
  std::string table;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      table += row[column];
      if (column + 1 < row.size())
        table.append(2 + widths[column] - std::min(widths[column], width_of(row[column])), ' ');
    }
    table += '\n';
  }
  return table;
}

}  // namespace switchyard::remote
