#include "dataplane/base/hash.h"

#include <xxhash.h>
#ifdef __x86_64__
// It picks AVX2 or AVX-512 at run time, for long inputs.
#include <xxh_x86dispatch.h>
#endif

namespace switchyard {

std::uint64_t hash_of(Bytes text, std::uint64_t seed) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

}  // namespace switchyard
