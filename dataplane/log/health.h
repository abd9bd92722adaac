// Whether a shard's disk takes what it is given. Any thread.
#pragma once

#include <cstdint>

namespace switchyard::log {

enum class Health : std::uint8_t {
  well,
  full,    // Or short of something else that can come back. It tries again by itself.
  failed,  // A write or sync failed, so nothing later can be trusted until a restart.
};

}  // namespace switchyard::log
