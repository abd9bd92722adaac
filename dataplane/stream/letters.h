// How a subscription's log holds its dead letters. Any thread.
#pragma once

#include "dataplane/stream/entries.h"
#include "dataplane/stream/outlet.h"

namespace switchyard::stream {

// Then the key, and the PUBLISH packet as its publisher sent it.
struct LetterHeader {
  std::uint64_t offset;
  WallTime time;
  std::uint32_t partition;
  std::uint32_t attempts;
  std::uint32_t packet_size;
  std::uint16_t key_size;
  mqtt::Version version;
  Outcome last;
};
static_assert(sizeof(LetterHeader) == 32);

struct Letter {
  Parcel message;
  std::uint32_t attempts = 0;
  Outcome last = Outcome::refused;

  std::size_t size() const {
    return sizeof(LetterHeader) + message.key.size() + message.packet.size();
  }
  void put_at(char* to) const;
  // Takes one from the front of a frame's body. False at its end, and at bytes that are no letter.
  bool take_from(Bytes& body);
};

Bytes name_of(Outcome outcome);
Copy copy_of(const Parcel& message);

// Gives `visit` the spot, the parcel and the fields of each message in a frame, while it says true.
// Returns the last answer.
template <typename Visit>
bool for_each_message(SourceId source, const log::Frame& frame, Visit visit) {
  Spot spot{frame.header.offset, frame.position, frame.header.offset};
  if (source == kDeadLetters) {
    Bytes body = frame.is_gap() ? Bytes() : frame.body;
    for (Letter letter; letter.take_from(body); ++spot.offset) {
      if (!visit(spot, letter.message, letter.message.fields())) return false;
    }
    return true;
  }
  Entries entries(frame);
  for (Stored stored; entries.next(stored); ++spot.offset) {
    const Parcel parcel{source,     spot.offset,   stored.time,
                        stored.key, stored.packet, stored.version};
    if (!visit(spot, parcel, stored.fields)) return false;
  }
  return true;
}

}  // namespace switchyard::stream
