// A value, or one line that tells a person why there is none. For set-up, not the hot path.
#pragma once

#include <string>
#include <system_error>
#include <utility>
#include <variant>

#include "dataplane/base/assert.h"

namespace switchyard {

struct Error {
  std::string message;
};

// "`action`: what the error number means".
inline Error system_error(const std::string& action, int number) {
  return {action + ": " + std::generic_category().message(number)};
}

template <typename T = std::monostate>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return *operator->(); }
  T* operator->() {
    SWITCHYARD_ASSERT(*this);
    return std::get_if<T>(&state_);
  }
  const Error& error() const {
    SWITCHYARD_ASSERT(!*this);
    return *std::get_if<Error>(&state_);
  }

 private:
  std::variant<T, Error> state_;
};

}  // namespace switchyard
