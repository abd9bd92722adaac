// How much of the heap is in use.
#pragma once

#include <malloc.h>

#include <cstddef>

#ifdef SWITCHYARD_ADDRESS_SANITIZER
// GCC ships the function without its header.
extern "C" std::size_t __sanitizer_get_current_allocated_bytes();
#endif

namespace switchyard::testing {

inline std::size_t heap_bytes() {
#ifdef SWITCHYARD_ADDRESS_SANITIZER
  return __sanitizer_get_current_allocated_bytes();
#else
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
#endif
}

}  // namespace switchyard::testing
