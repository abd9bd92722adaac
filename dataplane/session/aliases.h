// One connection's topic aliases, in both directions. One shard's thread only.
#pragma once

#include <cstdint>
#include <deque>
#include <map>

#include "dataplane/base/buffer.h"

namespace switchyard {

// Those that the client sets.
class InboundAliases {
 public:
  explicit InboundAliases(Pool& pool) : pool_(pool) {}

  void set(std::uint16_t alias, Bytes topic) {
    Buffer& known = topics_.try_emplace(alias, pool_).first->second;
    if (known.bytes() == topic) return;
    known.clear();
    known.append(topic);
  }
  // Empty for an alias that has not been set.
  Bytes find(std::uint16_t alias) const {
    const auto found = topics_.find(alias);
    return found == topics_.end() ? Bytes{} : found->second.bytes();
  }
  const std::map<std::uint16_t, Buffer>& all() const { return topics_; }

 private:
  Pool& pool_;
  std::map<std::uint16_t, Buffer> topics_;
};

// Those that the broker sets. The first topics sent take them, and keep them.
class OutboundAliases {
 public:
  OutboundAliases(Pool& pool, std::uint16_t maximum) : pool_(pool), maximum_(maximum) {}

  // Each returns 0 for none.
  std::uint16_t find(Bytes topic) const {
    const auto found = aliases_.find(topic);
    return found == aliases_.end() ? 0 : found->second;
  }
  std::uint16_t assign(Bytes topic) {
    if (topics_.size() == maximum_ || topic.size() > kLongestTopic) return 0;
    const Bytes kept = topics_.emplace_back(pool_, topic).bytes();
    return aliases_[kept] = static_cast<std::uint16_t>(topics_.size());
  }

 private:
  static constexpr std::size_t kLongestTopic = 512;

  Pool& pool_;
  std::uint16_t maximum_;
  std::deque<Buffer> topics_;
  std::map<Bytes, std::uint16_t> aliases_;
};

}  // namespace switchyard
