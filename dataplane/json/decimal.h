// A JSON number as it was written, so that nothing is rounded. It views its text. Any thread.
#pragma once

#include <cstdint>

#include "dataplane/base/bytes.h"

namespace switchyard::json {

// ±0.DIGITS × 10 ^ scale, with no zero at either end of DIGITS.
class Decimal {
 public:
  static constexpr std::int64_t kFarthestScale = std::int64_t{1} << 40;
  static constexpr std::size_t kMostDivisorDigits = 18;

  // Of a text that `is_json_number` accepts.
  explicit Decimal(Bytes text);

  int sign() const { return digits() == 0 ? 0 : is_negative_ ? -1 : 1; }
  std::size_t digits() const { return whole_.size() + fraction_.size(); }
  // It stops at ±kFarthestScale.
  std::int64_t scale() const { return scale_; }
  bool is_integer() const { return scale_ >= static_cast<std::int64_t>(digits()); }
  // Of an integer that is not negative. It stops at SIZE_MAX.
  std::size_t as_count() const;
  // The same for equal numbers.
  std::uint64_t hash() const;

  // Exact for numbers of any size and precision.
  bool operator==(const Decimal& other) const;
  // The sign of the difference. This and the next are exact while `other`'s scale has not stopped.
  int compare(const Decimal& other) const;
  // `other` is not 0, and has at most kMostDivisorDigits digits.
  bool is_multiple_of(const Decimal& other) const;

 private:
  int digit(std::size_t at) const {
    return (at < whole_.size() ? whole_[at] : fraction_[at - whole_.size()]) - '0';
  }
  // `place` counts from 1 for the units.
  int exponent_digit(std::size_t place) const {
    return place > exponent_.size() ? 0
                                    : exponent_sign_ * (exponent_[exponent_.size() - place] - '0');
  }
  bool has_scale_of(const Decimal& other) const;

  bool is_negative_;
  int exponent_sign_ = 1;
  Bytes whole_;
  Bytes fraction_;
  Bytes exponent_;
  std::int64_t shift_ = 0;  // The scale, less the exponent.
  std::int64_t scale_ = 0;
};

}  // namespace switchyard::json
