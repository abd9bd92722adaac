// Invariant checks that stay on in release builds. Any thread.
#pragma once

namespace switchyard {

[[noreturn]] void invariant_failed(const char* condition, const char* file, int line);

}  // namespace switchyard

#define SWITCHYARD_ASSERT(condition)                      \
  (__builtin_expect(static_cast<bool>(condition), 1) != 0 \
       ? static_cast<void>(0)                             \
       : ::switchyard::invariant_failed(#condition, __FILE__, __LINE__))
