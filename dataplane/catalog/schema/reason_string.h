// Why a message was found wrong, as a reason string: UTF-8 without control characters, built
// without allocation and cut at its limit. Any one thread.
#pragma once

#include <array>
#include <cstdint>

#include "dataplane/base/bytes.h"

namespace switchyard::catalog {

class ReasonString {
 public:
  static constexpr std::size_t kLongest = 200;
  static constexpr std::size_t kLongestQuote = 48;

  // Any bytes may be given. What a reason string cannot hold becomes '?'.
  ReasonString& operator<<(Bytes text);
  ReasonString& operator<<(std::uint64_t number);
  // In quotes, and cut short so that what follows it still fits.
  ReasonString& quote(Bytes text);

  Bytes text() const { return {text_.data(), size_}; }
  const char* c_str() {
    text_[size_] = '\0';
    return text_.data();
  }
  void clear() { size_ = 0; }

 private:
  // Returns whether all of it fitted before `limit`.
  bool append(Bytes text, std::size_t limit);

  std::array<char, kLongest + 1> text_{};
  std::size_t size_ = 0;
};

}  // namespace switchyard::catalog
