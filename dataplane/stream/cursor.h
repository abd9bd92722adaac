// A subscription's cursor: how far it has read, and what is still unacknowledged.
// docs/storage-format.md gives its stored bytes. Any thread.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "dataplane/base/result.h"
#include "dataplane/stream/pending.h"

namespace switchyard::stream {

// What a subscription remembers of one partition's seeks, to decide about its dead letters.
struct SeekMark {
  bool operator==(const SeekMark&) const = default;

  // Whether a seek came after the redrive of the dead letter with this number, and superseded it.
  bool covers(std::uint64_t letter, std::uint64_t offset) const {
    return letter < skipped_letters || (letter < replayed_letters && offset >= replayed_from);
  }
  // A repair has cut the dead letters short, and new ones will take the numbers that were lost.
  void limit_letters(std::uint64_t end) {
    skipped_letters = std::min(skipped_letters, end);
    replayed_letters = std::min(replayed_letters, end);
  }

  // Messages before this offset may be read a second time, and so may be dead already.
  std::uint64_t read_until = 0;
  // How many letters had been redriven at the last seek to anywhere but the oldest offset.
  std::uint64_t skipped_letters = 0;
  // The same for the last seek to the oldest offset, and that offset. Such a seek cannot replay the
  // messages that retention has taken, so their letters stay.
  std::uint64_t replayed_letters = 0;
  std::uint64_t replayed_from = 0;
};

// Every message before a source's head is finished, except those in `unacknowledged` and `parked`.
struct Cursor {
  static constexpr std::uint8_t kVersion = 2;

  struct Message {
    SourceId source = 0;
    LogLocation location;
    WallTime time;
    std::optional<std::uint64_t> chain;
    std::uint32_t failures = 0;
    Outcome last = Outcome::unsent;
    bool is_suspect = false;
    std::uint8_t excused = 0;
  };
  // Dead letters that are not to be delivered again, though they lie before `redriven`.
  struct Purge {
    std::uint64_t first = 0;
    LogLocation end;
  };
  struct Seek {
    SourceId partition = 0;
    SeekMark mark;
  };
  struct Key {
    std::uint64_t chain = 0;
    Parking parking;
  };

  static Result<Cursor> decode(Bytes bytes);
  std::string encode() const;

  std::vector<LogLocation> heads;  // By partition.
  LogLocation dead_head;
  LogLocation redriven;  // The dead letters before this are to be delivered again, or have been.
  std::vector<Key> parked;
  std::vector<Message> unacknowledged;
  std::vector<Purge> purged;  // In order.
  std::vector<Seek> seeks;
};

}  // namespace switchyard::stream
