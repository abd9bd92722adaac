#include "control/rest/target.h"

#include <fmt/format.h>

#include <algorithm>

#include "control/common/encodings.h"
#include "control/common/refusal.h"
#include "control/common/text.h"
#include "dataplane/base/taking.h"

namespace switchyard {
namespace {

std::string decode(std::string_view text, char plus) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      decoded += text[at] == '+' ? plus : text[at];
      continue;
    }
    const std::string byte = from_hex(text.substr(at + 1, 2)).value_or("");
    if (byte.empty())
      throw Refusal(Status::invalid, "a % in the URL lacks its two hex digits; write % as %25");
    decoded += byte;
    at += 2;
  }
  return decoded;
}

}  // namespace

std::vector<std::string> parse_path(std::string_view target) {
  std::vector<std::string> segments = split(take_until(target, "?"), '/');
  for (std::string& segment : segments) segment = decode(segment, '+');
  return segments;
}

Query::Query(std::string_view target) {
  take_until(target, "?");
  while (!target.empty()) {
    std::string_view pair = take_until(target, "&");
    if (pair.empty()) continue;
    const std::string name = decode(take_until(pair, "="), ' ');
    if (!values_.emplace(name, decode(pair, ' ')).second)
      throw Refusal(Status::invalid, "it is given twice", name);
  }
}

void Query::allow_only(const std::vector<std::string_view>& names) const {
  for (const auto& given : values_) {
    if (std::find(names.begin(), names.end(), given.first) != names.end()) continue;
    throw Refusal(Status::invalid,
                  names.empty()
                      ? "this route takes no parameters"
                      : fmt::format("unknown parameter; there are {}", fmt::join(names, ", ")),
                  given.first);
  }
}

std::optional<std::string> Query::find(const std::string& name) const {
  const auto found = values_.find(name);
  return found != values_.end() ? std::optional(found->second) : std::nullopt;
}

std::string Query::at(const std::string& name) const {
  std::optional<std::string> value = find(name);
  if (!value) throw Refusal(Status::invalid, "this parameter is required", name);
  return std::move(*value);
}

std::optional<bool> Query::flag(const std::string& name) const {
  const std::optional<std::string> value = find(name);
  if (!value) return std::nullopt;
  if (value != "true" && value != "false")
    throw Refusal(Status::invalid, "it must be true or false", name);
  return value == "true";
}

}  // namespace switchyard
