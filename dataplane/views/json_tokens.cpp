#include "dataplane/views/json_tokens.h"

#include <algorithm>
#include <charconv>

namespace switchyard::views {
namespace {

bool take_byte(Bytes& text, char wanted) {
  if (text.empty() || text[0] != wanted) return false;
  text.remove_prefix(1);
  return true;
}

Bytes take_digits(Bytes& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const Bytes digits(text.data(), count);
  text.remove_prefix(count);
  return digits;
}

Bytes without_leading_zeros(Bytes digits) {
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

// A number as ±0.DIGITS × 10 ^ (±exponent + shift), with no zero at either end of DIGITS.
struct Decimal {
  explicit Decimal(Bytes text) : is_negative(take_byte(text, '-')) {
    whole = without_leading_zeros(take_digits(text));
    if (take_byte(text, '.')) fraction = take_digits(text);
    shift = std::ssize(whole);
    if (whole.empty()) {
      shift = std::ssize(without_leading_zeros(fraction)) - std::ssize(fraction);
      fraction = without_leading_zeros(fraction);
    }
    fraction = fraction.substr(0, fraction.find_last_not_of('0') + 1);
    if (fraction.empty()) whole = whole.substr(0, whole.find_last_not_of('0') + 1);
    if (text.find('-') != Bytes::npos) exponent_sign = -1;
    exponent = text.substr(std::min(text.find_first_of("123456789"), text.size()));
  }

  std::size_t digits() const { return whole.size() + fraction.size(); }
  char digit(std::size_t at) const {
    return at < whole.size() ? whole[at] : fraction[at - whole.size()];
  }
  // `place` counts from 1 for the units.
  int exponent_digit(std::size_t place) const {
    return place > exponent.size() ? 0 : exponent_sign * (exponent[exponent.size() - place] - '0');
  }

  bool is_negative;
  Bytes whole;
  Bytes fraction;
  std::int64_t shift = 0;
  int exponent_sign = 1;
  Bytes exponent;
};

// Subtracts the exponents from their highest digit down, since they may fit no integer.
bool have_equal_scales(const Decimal& one, const Decimal& other) {
  constexpr std::int64_t kBeyondAnyShift = std::int64_t{1} << 40;
  std::int64_t difference = 0;
  for (std::size_t place = std::max(one.exponent.size(), other.exponent.size()); place > 0;
       --place) {
    difference = 10 * difference + one.exponent_digit(place) - other.exponent_digit(place);
    if (std::abs(difference) > kBeyondAnyShift) return false;
  }
  return difference == other.shift - one.shift;
}

// The four digits behind a "\u".
bool take_code_unit(Bytes& text, std::uint32_t& unit) {
  if (text.size() < 4 ||
      std::from_chars(text.data(), text.data() + 4, unit, 16).ptr != text.data() + 4)
    return false;
  text.remove_prefix(4);
  return true;
}

bool take_code_point(Bytes& text, std::uint32_t& code) {
  if (!take_code_unit(text, code)) return false;
  if (code < 0xD800 || code > 0xDFFF) return true;
  std::uint32_t low = 0;
  if (code >= 0xDC00 || !take_byte(text, '\\') || !take_byte(text, 'u') ||
      !take_code_unit(text, low) || low < 0xDC00 || low > 0xDFFF)
    return false;
  code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
  return true;
}

char* put_utf8(char* to, std::uint32_t code) {
  constexpr std::uint32_t kLeads[] = {0, 0xC0, 0xE0, 0xF0};
  int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  *to++ = static_cast<char>(kLeads[more] | code >> 6 * more);
  while (more-- > 0) *to++ = static_cast<char>(0x80 | (code >> 6 * more & 0x3F));
  return to;
}

}  // namespace

bool is_json_number(Bytes text) {
  take_byte(text, '-');
  if (!take_byte(text, '0') && take_digits(text).empty()) return false;
  if (take_byte(text, '.') && take_digits(text).empty()) return false;
  if (take_byte(text, 'e') || take_byte(text, 'E')) {
    if (!take_byte(text, '+')) take_byte(text, '-');
    if (take_digits(text).empty()) return false;
  }
  return text.empty();
}

bool are_equal_numbers(Bytes one, Bytes other) {
  const Decimal left(one);
  const Decimal right(other);
  if (left.digits() != right.digits()) return false;
  if (left.digits() == 0) return true;
  for (std::size_t at = 0; at < left.digits(); ++at) {
    if (left.digit(at) != right.digit(at)) return false;
  }
  return left.is_negative == right.is_negative && have_equal_scales(left, right);
}

bool unescape_in_place(char* text, std::uint32_t& size) {
  constexpr Bytes kWritten = "\"\\/bfnrt";
  constexpr Bytes kMeant = "\"\\/\b\f\n\r\t";
  char* to = text;
  for (Bytes rest(text, size); !rest.empty();) {
    if (!take_byte(rest, '\\')) {
      *to++ = rest[0];
      rest.remove_prefix(1);
    } else if (take_byte(rest, 'u')) {
      std::uint32_t code = 0;
      if (!take_code_point(rest, code)) return false;
      to = put_utf8(to, code);
    } else {
      const std::size_t which = rest.empty() ? Bytes::npos : kWritten.find(rest[0]);
      if (which == Bytes::npos) return false;
      *to++ = kMeant[which];
      rest.remove_prefix(1);
    }
  }
  size = static_cast<std::uint32_t>(to - text);
  return true;
}

}  // namespace switchyard::views
