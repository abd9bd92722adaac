// The lines of Mosquitto's files, each with its place for an error to name.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "control/common/text.h"
#include "dataplane/api/settings.h"

namespace switchyard::import {

inline constexpr Bytes kBlanks = " \t\r\v\f";

struct SourceLine {
  Error error(const std::string& message) const { return {place + ": " + message}; }

  std::string place;  // FILE:NUMBER
  std::string text;   // UTF-8, without white space at its ends.
};

// What could not be carried over, one line each.
using Remarks = std::vector<std::string>;

// Leaves out a byte-order mark, comments and blank lines.
Result<std::vector<SourceLine>> lines_of(const std::string& name, std::string_view text);
Result<std::vector<SourceLine>> read_lines(const std::filesystem::path& path);

// Removes the first word from `text`, with the white space behind it.
std::string_view take_word(std::string_view& text);
inline Bytes trimmed(Bytes text) { return switchyard::trimmed(text, kBlanks); }
// Unlike `in_quotes`, it keeps every character. A byte that is not UTF-8 becomes U+FFFD.
std::string toml_string(std::string_view text);

}  // namespace switchyard::import
