// The topics that one view has given for one message. Clearing it costs the same after any number,
// and frees nothing. One thread.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dataplane/base/bytes.h"

namespace switchyard::views {

class SeenTopics {
 public:
  // The seed keeps a payload from choosing topics that collide.
  explicit SeenTopics(std::uint64_t seed) : seed_(seed) {}

  void clear();
  bool contains(Bytes topic);
  // Of the topic that `contains` has just denied.
  void add(Bytes topic);

  std::size_t size() const { return entries_.size(); }
  std::size_t bytes() const { return texts_.size(); }

 private:
  struct Entry {
    std::size_t offset;
    std::uint32_t size;
    std::uint32_t hash;
  };

  void grow();

  std::uint64_t seed_;
  std::string texts_;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> slots_;  // An entry's number from 1, or 0. At most half are taken.
  // Where the last search ended.
  std::uint32_t hash_ = 0;
  std::size_t slot_ = 0;
};

}  // namespace switchyard::views
