// The memory that Argon2 fills, kept from one hash to the next. One thread.
//
// Fresh memory costs thousands of page faults a hash, and returning it interrupts every CPU that
// runs a shard.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace switchyard {

class HashMemory {
 public:
  HashMemory() = default;
  HashMemory(const HashMemory&) = delete;
  HashMemory& operator=(const HashMemory&) = delete;
  ~HashMemory() { release(); }

  // Null when memory is short. It lasts until the next call of either.
  std::uint8_t* at_least(std::size_t bytes);
  void release();

  std::size_t size() const { return mapping_.size(); }

 private:
  std::span<std::uint8_t> mapping_;
};

}  // namespace switchyard
