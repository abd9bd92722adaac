// What the parts of a node's agents write to each other on the lanes. Each record starts with its
// purpose.
#pragma once

#include "dataplane/shard/named_records.h"

namespace switchyard::node {

enum class Purpose : std::uint8_t { request, answer, gone, for_group, probe };

// The first two are followed by a frame. `gone` says that the caller's connection has ended.
struct Passed {
  static constexpr record::Kind kKind = record::Kind::peers;
  Purpose purpose;
  Caller caller;
};

// `for_group` goes to a group's owner, and is followed by a `Cross` frame. A `probe` gets its
// result once the shard's changes so far are in the trie.
struct Owed {
  static constexpr record::Kind kKind = record::Kind::peers;
  Purpose purpose;
  AckToken token;
};

}  // namespace switchyard::node
