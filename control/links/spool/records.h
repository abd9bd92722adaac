// The contents of the frames of the links' log, as docs/storage-format.md gives them, and the
// commit in which frames gather. One thread.
#pragma once

#include <optional>
#include <stdexcept>

#include "control/links/routing/routing.h"
#include "control/links/spool/number_set.h"
#include "dataplane/values/link_log.h"

namespace switchyard::links {

// Memory may then be ahead of the log, and must be loaded again.
struct SpoolFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The numbers are stored.
enum class MetaKind : std::uint8_t {
  site = 1,        // The far site's id, once it has sent its interests. For `kLocal`, our own.
  seen = 2,        // A block of `DuplicateFilter`.
  interest = 3,    // An interest of the far site, with its path.
  filter = 4,      // A subscription that the endpoint's MQTT session may have.
  unreleased = 5,  // The packet id of a received QoS 2 message, until its PUBREL.
  session = 6,     // The endpoint has had an MQTT session. The value counts those it lost.
  peer = 7,        // An `AcceptedPeer`.
  scope = 8,       // The far site's filters, for retained values.
  delivered = 9,   // The last retained record that a bridge's broker has acknowledged.
  too_many_retained = 10,  // A bridge's broker has too many values for another snapshot.
  imported = 11,           // For `kLocal`, a piece of a links.db that the log has taken.
};

// One change. Applying it twice does no harm.
struct StoreRecord {
  enum class Type : std::uint8_t {
    fact = 1,         // `kind`, `name` and `value`.
    no_fact = 2,      // `kind` and `name`.
    no_endpoint = 3,  // Its facts and its spool go.
    value = 4,        // `name` is the topic, `first` its number and `value` its record.
    no_value = 5,     // `name` is the topic.
    settled = 6,      // The messages from `first` to `second` have left the spool.
    released = 7,     // Those messages have had their PUBREC.
    totals = 8,       // The spool holds `first` messages of `second` bytes.
    chunk = 9,        // Those messages are in an earlier frame. `value` is a `ChunkPlace`.
    clear = 10,       // All goes, but for the facts of the kind `imported`.
    // Only in a piece of a links.db. `first` is its number, `second` its time and `value` its
    // envelope. It has a `name` if it has had its PUBREC.
    old_message = 11,
  };

  // Throws a SpoolFailure if it is cut short.
  static StoreRecord take_from(Bytes& bytes);
  void append_to(std::string& bytes) const;

  Type type{};
  EndpointId endpoint = 0;
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  MetaKind kind{};
  Bytes name;
  Bytes value;
};

// A frame of messages is a chunk of one spool. This follows the frame's head, and then come the
// messages, in order. Numbers in the range that have no message have been settled.
struct ChunkHead {
  static constexpr std::size_t kEnd = sizeof(LinkFrameHead) + 24;

  // Nothing for a frame of records.
  static std::optional<ChunkHead> of(Bytes body);

  EndpointId endpoint = 0;
  NumberRange range;
};

struct ChunkPlace {
  std::uint64_t position = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct SpooledMessage {
  // Throws a SpoolFailure if it is cut short.
  static SpooledMessage take_from(Bytes& bytes);
  // Adds it to the body of a chunk, and extends the chunk's range to it.
  void append_to(std::string& chunk) const;

  Number number = 0;
  WallTime taken;
  Bytes bytes;               // Its envelope.
  bool is_released = false;  // Its PUBREC has come.
};

std::shared_ptr<std::string> empty_chunk(EndpointId endpoint, Number first);

// The frames of the next commit. A chunk may grow until they are taken.
class PendingCommit {
 public:
  explicit PendingCommit(std::size_t frame_bytes) : frame_bytes_(frame_bytes) {}

  bool empty() const { return frames_.empty() && records_ == nullptr; }
  void add(const StoreRecord& record);
  void add_chunk(std::shared_ptr<std::string> body) { frames_.push_back({std::move(body)}); }
  // Chunks that are added from now on come after the records so far.
  void seal_records();
  std::vector<LinkLogWrite::Frame> take(std::uint64_t replay_from);

 private:
  const std::size_t frame_bytes_;
  std::vector<LinkLogWrite::Frame> frames_;
  std::shared_ptr<std::string> records_;
};

}  // namespace switchyard::links
