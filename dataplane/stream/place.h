// Where a subscription stands, and the bytes that store it, as docs/storage-format.md gives them.
// Any thread.
#pragma once

#include <string>
#include <vector>

#include "dataplane/base/result.h"
#include "dataplane/stream/pending.h"

namespace switchyard::stream {

// All before a source's head is done with, but for `unacknowledged` and `parked`.
struct Place {
  static constexpr std::uint8_t kVersion = 1;

  struct Message {
    SourceId source = 0;
    Spot spot;
    WallTime time;
    std::optional<std::uint64_t> chain;
    std::uint32_t failures = 0;
    Outcome last = Outcome::unsent;
  };
  struct Key {
    std::uint64_t chain = 0;
    Parking parking;
  };

  static Result<Place> decode(Bytes bytes);
  std::string encode() const;

  std::vector<Spot> heads;  // By partition.
  Spot dead_head;
  Spot redriven;  // The dead letters before this are to be delivered again, or have been.
  std::vector<Key> parked;
  std::vector<Message> unacknowledged;
};

}  // namespace switchyard::stream
