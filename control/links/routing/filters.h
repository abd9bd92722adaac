// Topic filters in the matcher's compiled form, called keys, and lists of them. Any thread.
#pragma once

#include <fmt/format.h>

#include <set>
#include <string>
#include <vector>

#include "dataplane/base/bytes.h"

namespace switchyard::links {

inline constexpr Bytes kEveryTopic = "\xFE";  // The key of `#`.

// The key that matches this topic alone.
class TopicKey {
 public:
  explicit TopicKey(Bytes topic) {
    key_.append(topic);
    key_.push_back('/');
  }
  Bytes bytes() const { return {key_.data(), key_.size()}; }

 private:
  fmt::memory_buffer key_;  // It allocates only for a very long topic.
};

// A smart filter that compiles to the key.
std::string smart_text(Bytes key);
// Whether some filter compiles to `key`. The matcher trusts its keys, so check those from outside.
bool is_valid_key(Bytes key);
// Plain MQTT filters that match at least what the keys do, and of which no two overlap: some
// brokers send one copy for each subscription that matches.
std::set<std::string> plain_cover(const std::vector<std::string>& keys);

// What may cross a link in one direction, as keys.
struct AllowDenyList {
  std::vector<std::string> allow;
  std::vector<std::string> deny;

  static AllowDenyList open() { return {{std::string(kEveryTopic)}, {}}; }
  bool allows(Bytes topic) const { return allows_key(TopicKey(topic).bytes()); }
  // The same, for the topic's key.
  bool allows_key(Bytes key) const;
};

}  // namespace switchyard::links
