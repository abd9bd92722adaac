// The records that pass between the shards on a message's way through a view.
#pragma once

#include "dataplane/shard/records.h"
#include "dataplane/views/directory.h"

namespace switchyard::record {

// An event, to the shard that owns its topic. Then the ids of the views, and the packet.
struct Source {
  static constexpr Kind kKind = Kind::source;
  Origin origin;
  std::uint32_t views;
  mqtt::Version version;
};

// To the shard that owns their topics. Then the source's topic, its ancestors, and the packets. A
// retained one claims its topic for the view and source, or without a payload withdraws the claim.
struct Derived {
  static constexpr Kind kKind = Kind::derived;
  Origin origin;
  views::ViewId view;
  std::uint32_t cost;  // Comes back in a `Taken`.
  std::uint16_t source_size;
  std::uint8_t ancestors_size;
  bool is_event;  // It is published even if it changes nothing.
  mqtt::Version version;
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
