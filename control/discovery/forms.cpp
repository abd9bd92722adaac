#include "control/discovery/forms.h"

#include "control/lint/tenses.h"
#include "control/lint/words.h"
#include "dataplane/base/hash.h"

namespace switchyard::discovery {
namespace {

constexpr Bytes kJsonSpace = " \t\r\n";
constexpr Bytes kDigits = "0123456789";
constexpr std::size_t kShortestKey = 6;

Bytes without_leading_space(Bytes text) {
  return text.substr(std::min(text.size(), text.find_first_not_of(kJsonSpace)));
}

Bytes without_trailing_space(Bytes text) {
  return text.substr(0, text.find_last_not_of(kJsonSpace) + 1);
}

std::size_t runs_of_digits(Bytes text) {
  std::size_t runs = 0;
  for (std::size_t at = 0; at < text.size(); ++at)
    runs += lint::is_digit(text[at]) && (at == 0 || !lint::is_digit(text[at - 1])) ? 1 : 0;
  return runs;
}

}  // namespace

Form form_of(Bytes level) {
  const std::size_t runs = runs_of_digits(level);
  if (runs == 0) return lint::has_past_tense(level) ? Form::verb : Form::word;
  if (level.find_first_not_of("0123456789.-") == Bytes::npos && runs <= 2) return Form::number;
  if (lint::is_version(level)) return Form::version;
  const bool is_hex = std::ranges::all_of(level, [](char byte) {
    return lint::is_hex_digit(byte) || byte == '-' || byte == ':' || byte == '.';
  });
  return level.size() >= kShortestKey && (is_hex || runs > 2) ? Form::opaque : Form::serial;
}

bool is_uuid(Bytes level) {
  constexpr Bytes kLayout = "00000000-0000-0000-0000-000000000000";
  return std::ranges::equal(level, kLayout, [](char byte, char wanted) {
    return wanted == '-' ? byte == '-' : lint::is_hex_digit(byte);
  });
}

// What follows the last separator may be hexadecimal, as in esp-a41f.
Bytes series_of(Bytes serial) {
  const Bytes start = serial.substr(0, serial.find_first_of(kDigits));
  const std::size_t separator = start.find_last_of("-_.:");
  const bool ends_in_hex = separator != Bytes::npos && lint::is_hex(serial.substr(separator + 1));
  return ends_in_hex ? start.substr(0, separator + 1) : start;
}

std::uint64_t form_of_payload(Bytes payload) {
  const Bytes text = without_leading_space(payload);
  if (text.starts_with('{'))
    return hash_of(without_leading_space(text.substr(1, text.find(':'))), 0);
  if (text.starts_with('[')) return 1;
  return !text.empty() && (lint::is_digit(text[0]) || text[0] == '-') ? 2 : 3;
}

Bytes key_of_value(Bytes payload, Bytes level) {
  if (level.empty()) return {};
  for (std::size_t at = payload.find(level); at != Bytes::npos; at = payload.find(level, at + 1)) {
    Bytes before = payload.substr(0, at);
    const Bytes after = payload.substr(at + level.size());
    if (before.ends_with('"') && after.starts_with('"')) {
      before.remove_suffix(1);
    } else if (after.find_first_of(",} \r\n") != 0) {
      continue;
    }
    before = without_trailing_space(before);
    if (!before.ends_with(':')) continue;
    before = without_trailing_space(before.substr(0, before.size() - 1));
    if (!before.ends_with('"')) continue;
    before.remove_suffix(1);
    if (const std::size_t quote = before.rfind('"'); quote != Bytes::npos)
      return before.substr(quote + 1);
  }
  return {};
}

}  // namespace switchyard::discovery
