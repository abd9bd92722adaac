#include "dataplane/base/hash.h"

#include <xxhash.h>

namespace switchyard {

std::uint64_t hash_of(Bytes text, std::uint64_t seed) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

}  // namespace switchyard
