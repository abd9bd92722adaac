// A copy for whole records, between buffers that begin near the start of a page. Any thread.
#pragma once

#include "dataplane/base/bytes.h"

namespace switchyard::framing {

// Above about 2 KiB glibc copies with `rep movsb`. On AMD's Zen 3 that is 25 times slower when the
// destination lies 1 to 31 bytes further into its page than the source, which is just where a
// record's header puts it. Smaller slices take glibc's vector loop.
inline void copy_records(char* to, Bytes bytes) {
  constexpr std::size_t kSlice = 2 * kKiB;
  constexpr std::uintptr_t kPage = 4 * kKiB;
  const std::uintptr_t lead =
      (reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(bytes.data())) %
      kPage;
  const std::size_t slice = lead < kCacheLine ? kSlice : bytes.size();
  for (std::size_t at = 0; at < bytes.size(); at += slice) put(to + at, bytes.substr(at, slice));
}

}  // namespace switchyard::framing
