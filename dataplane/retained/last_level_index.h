// Finds the retained topics that end in a given level. A filter such as site/+/fleet/+/dev77 then
// need not try every branch below its wildcards. One shard's thread only.
#pragma once

#include <vector>

#include "dataplane/base/bytes.h"
#include "dataplane/base/index_table.h"

namespace switchyard {

// The caller numbers its topics, densely. Two levels with one hash share a list.
class LastLevelIndex {
 public:
  explicit LastLevelIndex(std::uint64_t seed) : seed_(seed) {}

  void add(Bytes topic, std::uint32_t number);
  void remove(Bytes topic, std::uint32_t number);
  // Gives at least those that end in `level`. False, and none, if there are more than `most`.
  bool find(Bytes level, std::size_t most, std::vector<std::uint32_t>& numbers) const;

 private:
  static constexpr std::uint32_t kNoTopic = IndexTable::kVacant;

  struct Links {
    std::uint32_t previous = kNoTopic;
    std::uint32_t next = kNoTopic;
    std::uint32_t length = 0;  // Of the list. Only its first has this right.
  };

  std::uint32_t key_of(Bytes topic) const;

  const std::uint64_t seed_;
  IndexTable firsts_;
  std::vector<Links> links_;
};

}  // namespace switchyard
