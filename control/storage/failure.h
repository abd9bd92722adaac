// Why a storage tool gave up. It is thrown from any depth, and caught once for each run. Any
// thread.
#pragma once

#include <stdexcept>

#include "dataplane/api/settings.h"

namespace switchyard::storage {

struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename T>
T must(Result<T> result) {
  if (!result) throw Failure(result.error().message);
  return std::move(*result);
}

// `error` is an error number, or 0.
inline void check(int error, const std::string& verb, const std::string& path) {
  if (error != 0) throw Failure(system_error("cannot " + verb + ' ' + path, error).message);
}

}  // namespace switchyard::storage
