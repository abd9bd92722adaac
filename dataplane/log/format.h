// The bytes of the log's files, as docs/storage-format.md gives them. Any thread.
#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "dataplane/base/bytes.h"
#include "dataplane/base/time.h"

namespace switchyard::log {

static_assert(std::endian::native == std::endian::little, "structs are stored as they are");

inline constexpr std::uint32_t kFormatVersion = 3;
// Each version so far has only added to the one before, so the same code reads them all.
inline constexpr std::uint32_t kFirstFormatVersion = 1;

// Follows a segment's name in a scratch log's files, which recovery and the storage tools ignore.
inline constexpr Bytes kScratchEnding = ".scratch";

enum class Kind : std::uint32_t {
  state = 1,       // A shard's sessions and retained messages. `id` is a generation.
  backlog = 2,     // What one session's queue has spilled, or as part 1 a payload log.
  partition = 3,   // `id` is the stream's.
  dead = 4,        // A named subscription's dead letters. `id` is the subscription's.
  quarantine = 5,  // A batch of rejected messages. `id` is the first one's.
  sessions = 6,    // In a cluster, the session partition numbered `part`.
  links = 7,       // What the links have spooled, and their cursors.
};

// Whether its frames hold the records of a state log. They may refer to each other, and must be
// stored together, so a frame grows until it is sealed or committed.
inline bool holds_records(Kind kind) { return kind == Kind::state || kind == Kind::sessions; }
// Whether a cluster keeps it on several nodes.
inline bool is_replicated(Kind kind) {
  return kind == Kind::partition || kind == Kind::dead || kind >= Kind::sessions;
}

// The name of a log that has been dropped is never used again.
struct Name {
  std::uint64_t id = 0;
  std::uint32_t part = 0;
  Kind kind = Kind::state;

  auto operator<=>(const Name&) const = default;
};

// A place between two frames of a log. Positions count bytes and offsets count items, both from the
// log's beginning and through all of its segments.
struct Point {
  std::uint64_t position = 0;
  std::uint64_t offset = 0;
  WallTime time;  // Of the frame before it.

  bool operator==(const Point&) const = default;
};

// Opens every file. In every version, the first twelve bytes mean what they do here.
struct Preamble {
  static constexpr Bytes kMagic{"SWYDLOG\n", 8};

  char magic[8];
  std::uint32_t version;
  std::uint32_t cycle;         // A journal's. 0 in a segment.
  std::uint64_t first_offset;  // In a journal, how many shards its run has.
  WallTime time_before;
  std::uint64_t checksum;  // Of what comes before it.
};

// Then `size` bytes, which hold `count` items. A frame is stored whole or not at all.
struct FrameHeader {
  static constexpr std::uint16_t kMagic = 0xA7F5;
  static constexpr std::uint16_t kGap = 1;        // A repair put it in place of `count` lost items.
  static constexpr std::uint16_t kGapGoesOn = 2;  // As well, in all but the first of a stretch.

  std::uint64_t checksum;  // Of the rest of the header and the body.
  std::uint16_t magic;
  std::uint16_t flags;
  std::uint32_t size;
  std::uint32_t count;
  std::uint32_t epoch;  // Of the leader that wrote it. In a journal, the cycle.
  std::uint64_t offset;
  WallTime time;
};
static_assert(sizeof(Preamble) == 40 && sizeof(FrameHeader) == 40);

// A repair fills a stretch with gap frames of about this size, and ends it with an empty one. So a
// reader who had kept a place within the stretch finds one close by.
inline constexpr std::size_t kGapBytes = 512;

// No log gets this far, so sums of positions and sizes cannot overflow.
inline constexpr std::uint64_t kFurthestPosition = std::uint64_t{1} << 62;

struct Frame {
  FrameHeader header;
  Bytes body;
  std::uint64_t position = 0;

  bool is_gap() const { return (header.flags & FrameHeader::kGap) != 0; }
  std::size_t size() const { return sizeof header + body.size(); }
  Point end() const { return {position + size(), header.offset + header.count, header.time}; }
};

// What a journal's frames hold: entries, each of which is its tag and then its struct.
namespace entry {

enum class Tag : std::uint8_t { append = 1, mark = 2, drop = 3, checkpoint = 4, cut = 5 };

// Then `size` bytes, which belong at `position` of the log.
struct Append {
  static constexpr Tag kTag = Tag::append;
  Name log;
  std::uint64_t segment;
  std::uint64_t position;
  std::uint64_t size;
};

// The log begins at `start`, and its own files durably hold it up to `synced`.
struct Mark {
  static constexpr Tag kTag = Tag::mark;
  Name log;
  Point start;
  Point synced;
};

struct Drop {
  static constexpr Tag kTag = Tag::drop;
  Name log;
};

// The log's earlier appends no longer hold. A mark follows.
struct Cut {
  static constexpr Tag kTag = Tag::cut;
  Name log;
};

// `checkpoint` has no struct. It says that the cycle before this one is no longer needed.

}  // namespace entry

struct SegmentFile {
  Name log;
  std::uint64_t position = 0;

  static std::optional<SegmentFile> parse(Bytes file);
  std::string text() const;
};

// Each shard has two in each run of the broker, and writes cycles to them in turn.
struct JournalFile {
  std::uint32_t run = 0;
  std::uint32_t shard = 0;
  std::uint32_t side = 0;

  static std::optional<JournalFile> parse(Bytes file);
  std::string text() const;
};

Preamble make_preamble(std::uint32_t cycle, std::uint64_t first_offset, WallTime time_before);

enum class Integrity : std::uint8_t { intact, cut_short, damaged, newer_format };

Integrity read_preamble(Bytes bytes, Preamble& preamble);

// The checksum is tied to the frame's position and epoch, so a frame is intact nowhere else.
// `frame` holds a header, whose magic and checksum are filled in, and then its body.
void seal_frame(char* frame, std::uint64_t position);
// When it is `cut_short`, `frame.header.size` is set if the header is there, and else 0.
Integrity read_frame(Bytes bytes, std::uint64_t position, Frame& frame);

}  // namespace switchyard::log
