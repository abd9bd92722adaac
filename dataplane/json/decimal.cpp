#include "dataplane/json/decimal.h"

#include <algorithm>

#include "dataplane/json/tokens.h"

namespace switchyard::json {
namespace {

Bytes without_leading_zeros(Bytes digits) {
  while (digits.starts_with('0')) digits.remove_prefix(1);
  return digits;
}

Bytes without_trailing_zeros(Bytes digits) {
  while (digits.ends_with('0')) digits.remove_suffix(1);
  return digits;
}

}  // namespace

Decimal::Decimal(Bytes text) : is_negative_(take_byte(text, '-')) {
  whole_ = without_leading_zeros(take_digits(text));
  if (take_byte(text, '.')) fraction_ = take_digits(text);
  shift_ = std::ssize(whole_);
  if (whole_.empty()) {
    shift_ = std::ssize(without_leading_zeros(fraction_)) - std::ssize(fraction_);
    fraction_ = without_leading_zeros(fraction_);
  }
  fraction_ = without_trailing_zeros(fraction_);
  if (fraction_.empty()) whole_ = without_trailing_zeros(whole_);
  if (digits() == 0) return;
  scale_ = shift_;
  if (text.empty()) return;

  text.remove_prefix(1);
  if (!take_byte(text, '+') && take_byte(text, '-')) exponent_sign_ = -1;
  exponent_ = text;
  std::int64_t exponent = 0;
  for (const char byte : text) exponent = std::min(10 * exponent + byte - '0', 2 * kFarthestScale);
  scale_ = std::clamp(shift_ + exponent_sign_ * exponent, -kFarthestScale, kFarthestScale);
}

std::size_t Decimal::as_count() const {
  if (scale_ > 18) return SIZE_MAX;
  std::size_t count = 0;
  for (std::size_t at = 0; at < static_cast<std::size_t>(scale_); ++at)
    count = 10 * count + (at < digits() ? digit(at) : 0);
  return count;
}

std::uint64_t Decimal::hash() const {
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  std::uint64_t hash = (3 * scale_ + sign()) * kOdd;
  for (std::size_t at = 0; at < digits(); ++at) hash = ((hash ^ hash >> 29) + digit(at)) * kOdd;
  return hash;
}

// Subtracts the exponents from their highest digit down, since they may fit no integer.
bool Decimal::has_scale_of(const Decimal& other) const {
  std::int64_t difference = 0;
  for (std::size_t place = std::max(exponent_.size(), other.exponent_.size()); place > 0; --place) {
    difference = 10 * difference + exponent_digit(place) - other.exponent_digit(place);
    if (std::abs(difference) > kFarthestScale) return false;
  }
  return difference == other.shift_ - shift_;
}

bool Decimal::operator==(const Decimal& other) const {
  return compare(other) == 0 && (digits() == 0 || has_scale_of(other));
}

int Decimal::compare(const Decimal& other) const {
  if (sign() != other.sign()) return sign() < other.sign() ? -1 : 1;
  if (scale_ != other.scale_) return scale_ < other.scale_ ? -sign() : sign();
  for (std::size_t at = 0; at < std::min(digits(), other.digits()); ++at) {
    if (digit(at) != other.digit(at)) return digit(at) < other.digit(at) ? -sign() : sign();
  }
  if (digits() == other.digits()) return 0;
  return digits() < other.digits() ? -sign() : sign();
}

bool Decimal::is_multiple_of(const Decimal& other) const {
  if (digits() == 0) return true;
  // The quotient is DIGITS × 10 ^ zeros over the other's DIGITS, and 10 does not divide DIGITS.
  const std::int64_t zeros = (scale_ - static_cast<std::int64_t>(digits())) -
                             (other.scale_ - static_cast<std::int64_t>(other.digits()));
  if (zeros < 0) return false;
  std::uint64_t divisor = 0;
  for (std::size_t at = 0; at < other.digits(); ++at) divisor = 10 * divisor + other.digit(at);
  if (divisor <= 1) return true;
  // No divisor has more than 64 factors of 2 or of 5, so further zeros change nothing.
  const std::size_t places = digits() + std::min<std::int64_t>(zeros, 64);
  std::uint64_t remainder = 0;
  for (std::size_t at = 0; at < places; ++at)
    remainder = (10 * remainder + (at < digits() ? digit(at) : 0)) % divisor;
  return remainder == 0;
}

}  // namespace switchyard::json
