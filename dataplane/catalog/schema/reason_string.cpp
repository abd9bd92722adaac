#include "dataplane/catalog/schema/reason_string.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "dataplane/json/json.h"
#include "dataplane/json/tokens.h"

namespace switchyard::catalog {
namespace {

// The size of the character that starts `text`, or 0 if MQTT 5's section 1.5.4 forbids or advises
// against it: a client may close the connection for one of those.
std::size_t size_of_printable(Bytes text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (!is_utf8(text.substr(0, size))) return 0;
  const char32_t point = json::take_character(text);
  const bool is_noncharacter = (point & 0xfffe) == 0xfffe || (point >= 0xfdd0 && point <= 0xfdef);
  return point < 0xa0 || is_noncharacter ? 0 : size;
}

}  // namespace

bool ReasonString::append(Bytes text, std::size_t limit) {
  while (!text.empty()) {
    const std::size_t size = size_of_printable(text);
    const Bytes written = size == 0 ? "?" : text.substr(0, size);
    if (size_ + written.size() > limit) return false;
    put(text_.data() + size_, written);
    size_ += written.size();
    text.remove_prefix(written.size());
  }
  return true;
}

ReasonString& ReasonString::operator<<(Bytes text) {
  append(text, kLongest);
  return *this;
}

ReasonString& ReasonString::operator<<(std::uint64_t number) {
  return *this << fmt::format_int(number).c_str();
}

ReasonString& ReasonString::quote(Bytes text) {
  *this << "\"";
  return *this << (append(text, std::min(kLongest, size_ + kLongestQuote)) ? "\"" : "...\"");
}

}  // namespace switchyard::catalog
