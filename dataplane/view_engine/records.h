// The records that pass between the shards on a message's way through a view.
#pragma once

#include "dataplane/retained/records.h"
#include "dataplane/views/directory.h"

namespace switchyard::record {

// An event, to the shard that owns its topic. Followed by the views' ids, the author and the
// packet.
struct SourceEvent {
  static constexpr Kind kKind = Kind::source_event;
  AckToken token;
  std::uint32_t views;
  std::uint16_t author_size;
  mqtt::Version version;
};

// To the shard that owns their topics. Then the source's topic, its ancestors, the author, and the
// packets. A retained one claims its topic for the view and source, or without a payload withdraws
// the claim.
struct Derived {
  static constexpr Kind kKind = Kind::derived;
  AckToken token;
  std::uint64_t fingerprint;  // The view's, if the claims are stored.
  views::ViewId view;
  std::uint32_t cost;  // Comes back in a `Taken`.
  std::uint16_t source_size;
  std::uint16_t author_size;
  std::uint8_t ancestors_size;
  bool is_event;     // It is published even if it changes nothing.
  bool is_repeat;    // The same, since its source was refused the last time.
  bool is_promised;  // The source's acknowledgement waits for the disk.
  mqtt::Version version;
};

// To an owner that waits for a fence.
struct Fenced {
  static constexpr Kind kKind = Kind::fenced;
  Fence passed;
};

struct Taken {
  static constexpr Kind kKind = Kind::taken;
  std::uint32_t cost;
};

// For `insert`. Then the topic.
struct Lookup {
  static constexpr Kind kKind = Kind::lookup;
};

// Then the retained payload, which is empty if there is none.
struct LookedUp {
  static constexpr Kind kKind = Kind::looked_up;
};

}  // namespace switchyard::record
