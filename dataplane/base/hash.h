// Hashes text. Any thread.
#pragma once

#include <cstdint>

#include "dataplane/base/bytes.h"

namespace switchyard {

// XXH3. Tables that clients fill pass a secret seed; what must be the same in every run passes 0.
std::uint64_t hash_of(Bytes text, std::uint64_t seed);

}  // namespace switchyard
