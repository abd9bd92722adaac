#include "dataplane/catalog/schema/reason_string.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace switchyard::catalog {
namespace {

// The size of the character that starts `text`, or 0 if MQTT 5's section 1.5.4 forbids or advises
// against it: a client may close the connection for one of those.
std::size_t size_of_printable(Bytes text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size < 2 || size > 4 || size > text.size()) return 0;
  std::uint32_t point = lead & (0x7fU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    point = point << 6 | (byte & 0x3fU);
  }
  constexpr std::uint32_t kLeast[] = {0xa0, 0x800, 0x10000};
  const bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
  const bool is_noncharacter = (point & 0xfffe) == 0xfffe || (point >= 0xfdd0 && point <= 0xfdef);
  return point < kLeast[size - 2] || point > 0x10ffff || is_surrogate || is_noncharacter ? 0 : size;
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
  std::array<char, 20> digits{};
  const char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  return *this << Bytes(digits.data(), end - digits.data());
}

ReasonString& ReasonString::quote(Bytes text) {
  *this << "\"";
  return *this << (append(text, std::min(kLongest, size_ + kLongestQuote)) ? "\"" : "...\"");
}

}  // namespace switchyard::catalog
