// What a `Dispatcher` needs of the shard that runs it, and the plain values that pass between them.
// The interface is for that shard's thread only.
#pragma once

#include <cstdint>

#include "dataplane/log/reading.h"
#include "dataplane/mqtt/publish.h"
#include "dataplane/stream/directory.h"

namespace switchyard::stream {

// A partition, or the subscription's own log of dead letters.
using SourceId = std::uint16_t;
inline constexpr SourceId kDeadLetters = kMostPartitions;

// A message's offset, and a frame at or before it from which to read.
struct LogLocation {
  static constexpr std::uint64_t kUnknown = UINT64_MAX;

  static LogLocation at(const log::Point& point) {
    return {point.offset, point.position, point.offset};
  }
  bool has_frame() const { return frame_position != kUnknown; }
  bool operator==(const LogLocation&) const = default;

  std::uint64_t offset = 0;
  std::uint64_t frame_position = kUnknown;
  std::uint64_t frame_offset = 0;
};

// A request to read a log. Each must be answered, except a watch that a later fetch of the same
// source has replaced.
struct Fetch {
  enum class Purpose : std::uint8_t {
    watch,   // Waits for something past `from`, and brings it only if all of it fits in `bytes`.
    read,    // About `bytes`, and at least a frame.
    peek,    // The same, but only to learn how old the next message is.
    reread,  // For a message whose payload was not kept.
    sweep,   // For the messages of parked keys, or to find out which messages are dead.
  };

  LogLocation from;
  std::uint32_t serial = 0;
  std::uint32_t bytes = 0;
  SourceId source = 0;
  Purpose purpose = Purpose::read;
};

// What the source's shard knew when it answered.
struct SourceState {
  std::uint64_t end = 0;      // The offset after the last that is on disk.
  std::uint32_t growths = 0;  // Of the stream.
  bool exists = true;
};

// One message of a partition. It does not own its bytes.
struct MessageRef {
  mqtt::Publish fields() const { return fields_of(packet, version); }

  std::uint32_t partition = 0;
  std::uint64_t offset = 0;
  WallTime time;
  Bytes key;
  Bytes packet;
  mqtt::Version version = mqtt::Version::v5;
};

using ConsumerId = std::uint32_t;
// Stands for every client that pulls over HTTP.
inline constexpr ConsumerId kPuller = 0;

// How much a consumer may hold. One message may take it past `bytes`.
struct Credit {
  std::uint32_t slots = 0;
  std::size_t bytes = 0;
};

// Names one delivery. A consumer settles each exactly once, however late. The puller need not.
struct DeliveryTag {
  std::uint64_t id = 0;
  std::uint32_t bytes = 0;
};

// How a lease ended. All from `refused` on are failed attempts, and their values are stored.
enum class Outcome : std::uint8_t {
  acknowledged = 0,
  unsent = 1,
  refused = 2,
  deadline_passed = 3,
  disconnected = 4,
  too_large = 5,
};

// None of these may call back into the dispatcher. Their arguments are valid only during the call.
class DispatcherHost {
 public:
  virtual ~DispatcherHost() = default;

  virtual void fetch(const Fetch& fetch) = 0;
  virtual void lease(ConsumerId consumer, DeliveryTag tag, std::uint32_t attempt,
                     const MessageRef& message) = 0;
  // The consumer holds only deliveries whose deadline has passed, and has no room for more. It gets
  // nothing further, but must still leave and settle them.
  virtual void report_stalled(ConsumerId consumer) = 0;
  // Whether the dead letters are inside their limit.
  virtual bool has_room_for_dead_letters() = 0;
  // The number that the next dead letter will have.
  virtual std::uint64_t dead_letters_end() = 0;
  // False to be asked again at the next `advance`. On true, the cursor must be stored in the same
  // commit as the dead letter.
  virtual bool add_dead_letter(const MessageRef& message, std::uint32_t attempts, Outcome last) = 0;
  virtual void note_expired() = 0;
};

}  // namespace switchyard::stream
