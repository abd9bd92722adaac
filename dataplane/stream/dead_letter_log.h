// The format of a subscription's dead-letter log, and a reader of either kind of log. Any thread.
#pragma once

#include "dataplane/stream/dispatcher_host.h"
#include "dataplane/stream/entries.h"

namespace switchyard::stream {

// Followed by the key, and the PUBLISH packet as its publisher sent it.
struct DeadLetterHeader {
  std::uint64_t offset;
  WallTime time;
  std::uint32_t partition;
  std::uint32_t attempts;
  std::uint32_t packet_size;
  std::uint16_t key_size;
  mqtt::Version version;
  Outcome last;
};
static_assert(sizeof(DeadLetterHeader) == 32);

struct DeadLetterEntry {
  MessageRef message;
  std::uint32_t attempts = 0;
  Outcome last = Outcome::refused;

  std::size_t size() const {
    return sizeof(DeadLetterHeader) + message.key.size() + message.packet.size();
  }
  void put_at(char* to) const;
  // Takes one from the front of a frame's body. False at its end, and at bytes that are no letter.
  bool take_from(Bytes& body);
};

Bytes name_of(Outcome outcome);
MessageCopy copy_of(const MessageRef& message);

// Calls `visit` with the location, the bytes and the fields of each message in a frame. Stops, and
// returns false, when `visit` does.
template <typename Visit>
bool for_each_message(SourceId source, const log::Frame& frame, Visit visit) {
  LogLocation location{frame.header.offset, frame.position, frame.header.offset};
  if (source == kDeadLetters) {
    Bytes body = frame.is_gap() ? Bytes() : frame.body;
    for (DeadLetterEntry letter; letter.take_from(body); ++location.offset) {
      if (!visit(location, letter.message, letter.message.fields())) return false;
    }
    return true;
  }
  Entries entries(frame);
  for (ParsedMessage stored; entries.next(stored); ++location.offset) {
    const MessageRef ref{source,     location.offset, stored.time,
                         stored.key, stored.packet,   stored.version};
    if (!visit(location, ref, stored.fields)) return false;
  }
  return true;
}

}  // namespace switchyard::stream
