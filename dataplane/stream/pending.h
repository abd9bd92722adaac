// A message that a subscription has read and that is not yet acknowledged, and the chains that keep
// such messages in order. The owning shard's thread only.
#pragma once

#include <optional>
#include <utility>

#include "dataplane/stream/dispatcher_host.h"
#include "dataplane/stream/intrusive_list.h"

namespace switchyard::stream {

struct Chain;
struct Payload;

namespace on {
struct PendingSet;
struct Chain;
struct Queue;
struct Parked;
}  // namespace on

// One number for a source and an offset.
inline std::uint64_t message_id(SourceId source, std::uint64_t offset) {
  return offset * (kDeadLetters + 1) + source;
}

// Whose fault a failed attempt was.
enum class Blame : std::uint8_t {
  own,
  unknown,  // Its consumer may have crashed or hung on another message.
};

struct Pending : Hook<on::PendingSet>, Hook<on::Chain>, Hook<on::Queue> {
  enum class State : std::uint8_t {
    queued,  // On a consumer's queue or the common one, unless its chain holds it back.
    leased,
    waiting,    // For its backoff to pass.
    exhausted,  // To become a dead letter.
  };

  // Whether its last attempt failed for another reason than a disconnect.
  bool was_rejected() const { return failures != 0 && last != Outcome::disconnected; }
  std::uint64_t id() const { return message_id(source, location.offset); }

  LogLocation location;
  WallTime time;
  Instant since;  // When it was read, or began to wait.
  Chain* chain = nullptr;
  Payload* payload = nullptr;
  std::uint32_t bytes = 0;  // 0 until it has been read in this run.
  std::uint32_t failures = 0;
  std::uint32_t rank = 0;  // In its chain. It wraps.
  std::uint32_t lease = 0;
  SourceId source = 0;
  State state = State::queued;
  Outcome last = Outcome::unsent;
  bool is_checked = false;   // Against the present `topics`, `filter` and seeks.
  bool is_suspect = false;   // It may be what crashes or hangs its consumers.
  std::uint8_t excused = 0;  // How many of its failures use up no attempt.
};

using Queue = List<Pending, on::Queue>;

// A key's messages from `from` up to its partition's head, which are unsent and only counted.
struct Parking {
  LogLocation from;
  std::uint64_t count = 0;
  WallTime time;  // At or before that of the first.
  SourceId partition = 0;
  bool has_lost = false;  // Some of them are no longer in the log.
};

// The messages of one key or one partition.
struct Chain : Hook<on::Parked> {
  std::uint64_t id = 0;  // The key's hash, or the partition.
  List<Pending, on::Chain> messages;
  Pending* next = nullptr;  // The first that is not leased.
  std::uint32_t size = 0;
  std::uint32_t leased = 0;
  std::uint32_t rejected = 0;
  ConsumerId holder = 0;        // Of those that are leased.
  std::uint32_t halted_in = 0;  // The serial of the last sweep that had no room for it.
  std::optional<Parking> parking;
};

}  // namespace switchyard::stream
