// The trie's memory: blocks aligned to cache lines, on huge pages where the kernel grants them,
// since a match among a million filters otherwise waits mostly for the page tables. Writer only.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace switchyard::matcher {

class Arena {
 public:
  static constexpr std::size_t kAlignment = 64;

  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  void* take(std::size_t size);
  void give_back(void* block, std::size_t size);

  std::size_t bytes_in_use() const { return in_use_; }

 private:
  struct Region {
    void* start;
    std::size_t size;
  };
  struct FreeBlock {
    FreeBlock* next;
  };

  void* map(std::size_t size);

  std::array<FreeBlock*, 64> free_{};  // By size class.
  std::vector<Region> regions_;
  char* next_ = nullptr;
  std::size_t left_ = 0;
  std::size_t in_use_ = 0;
};

}  // namespace switchyard::matcher
