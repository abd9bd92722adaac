// One log: where its segments begin, and the bytes that have yet to reach them. It does no I/O; a
// `Storage` does that for it. That storage's thread only.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "dataplane/base/buffer.h"
#include "dataplane/log/format.h"

namespace switchyard::log {

// The end of a log, which the journals hold and a start had no room to write to the segments.
struct Unwritten {
  Point from;
  std::string bytes;
};

// What is on disk of a log.
struct Extent {
  Name name;
  std::vector<Point> segments;  // Where each begins, with its preamble. The last runs to `end`.
  Point end;
  std::shared_ptr<const Unwritten> unwritten;  // Usually null.

  Point start() const { return segments.empty() ? end : segments.front(); }
  Point end_of_segment(std::size_t index) const {
    return index + 1 < segments.size() ? segments[index + 1] : end;
  }
};

class Log : public std::enable_shared_from_this<Log> {
 public:
  static constexpr std::uint64_t kUsualSegmentBytes = 64 * kMiB;

  Log(Pool& pool, Extent extent);

  const Name& name() const { return extent_.name; }
  std::span<const Point> segments() const { return extent_.segments; }
  Point start() const { return extent_.start(); }
  // All that lies before this is on disk.
  const Point& committed() const { return committed_; }
  // Readers get what lies before this: what is committed, but of a replica only up to its limit.
  const Point& visible() const { return limit.position < committed_.position ? limit : committed_; }
  // With what has only been appended.
  const Point& end() const { return extent_.end; }
  std::uint64_t bytes() const { return end().position - start().position; }
  Point end_of_segment(std::size_t index) const { return extent_.end_of_segment(index); }

  // Where to begin reading for an offset, or for the first frame at or after a time: the start of
  // its segment, or `visible` if it lies past that.
  Point before(std::uint64_t offset) const;
  Point before(WallTime time) const;

  // What is appended from now on goes to a new frame, or to a new segment.
  void seal();
  void roll() {
    seal();
    rolls_ = true;
  }

  std::size_t growing_frame_bytes() const {
    return frame_ == kNoFrame ? 0 : end().position - frame_;
  }

  // The bytes from a position to the end, if they are all still in memory.
  std::optional<Bytes> unwritten_from(std::uint64_t position) const {
    if (position < written_.position) return {};
    return tail(position, end().position);
  }
  // Nothing may be appended meanwhile.
  bool is_being_cut() const { return is_being_cut_; }
  bool is_scratch() const { return is_scratch_; }

  std::uint64_t segment_bytes = kUsualSegmentBytes;  // Past this, the next frame starts another.
  std::uint32_t epoch = 0;                           // For the frames that are sealed from now on.
  Point limit{kFurthestPosition};
  std::optional<std::uint64_t> damaged_at;  // Where a read last failed.

 private:
  friend class Storage;
  friend class Journal;
  friend class Writeback;
  friend class Reads;
  friend class Truncator;
  friend class ScratchLogs;
  friend class DeferredRecovery;

  static constexpr std::uint64_t kNoFrame = UINT64_MAX;

  char* extend(std::size_t size, std::uint32_t count, WallTime now);
  void open_frame(WallTime now);
  void open_segment();
  void copy(const Frame& frame);
  void move_end(const Point& end);
  Point last_segment(auto is_before) const;
  std::size_t segment_at(std::uint64_t position) const;
  Bytes tail(std::uint64_t from, std::uint64_t to) const {
    return tail_.bytes().substr(from - written_.position, to - from);
  }
  void note_written(const Point& point);
  void note_synced(const Point& point);
  std::string file_of(std::uint64_t segment) const {
    return SegmentFile{name(), segment}.text().append(is_scratch_ ? kScratchEnding : "");
  }

  // In order: synced_ <= written_ <= committed_ <= extent_.end.
  Extent extent_;
  Point committed_;
  Point written_;  // To its own files. `tail_` holds the rest.
  Point synced_;   // In its own files.
  Buffer tail_;
  std::uint64_t frame_ = kNoFrame;  // The position of the frame that is still growing.
  std::uint64_t frame_offset_ = 0;
  std::uint64_t sync_goal_ = 0;
  std::uint64_t checkpoint_goal_ = 0;    // Until `synced_` reaches it, the last cycle is needed.
  std::vector<std::uint64_t> obsolete_;  // Segments to remove, once the journal knows.
  std::size_t removable_ = 0;            // How many of them it knows of.
  bool rolls_ = false;
  bool is_known_ = false;     // The journal has had a mark for it.
  bool is_dirty_ = false;     // Listed for the next commit.
  bool needs_mark_ = false;   // Listed for a mark in the journal.
  bool is_queued_ = false;    // For writeback.
  bool is_unsynced_ = false;  // Listed to be synced when the storage falls idle.
  bool is_busy_ = false;      // A job changes its files.
  bool is_scratch_ = false;
  bool is_dropped_ = false;
  bool is_discarded_ = false;
  bool is_being_cut_ = false;
  bool journal_owes_cut_ = false;
  bool drops_after_cut_ = false;
  std::uint32_t moves_ = 0;  // Of its end, other than by an append.
};

}  // namespace switchyard::log
