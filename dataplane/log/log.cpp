#include "dataplane/log/log.h"

#include <algorithm>

namespace switchyard::log {

Log::Log(Pool& pool, Extent extent)
    : extent_(std::move(extent)), committed_(extent_.end), written_(extent_.end),
      synced_(extent_.end), tail_(pool) {
  if (const auto unwritten = std::exchange(extent_.unwritten, nullptr)) {
    written_ = synced_ = unwritten->from;
    tail_.append(unwritten->bytes);
  }
}

// The last whose start passes the test, or else the start of the log.
Point Log::last_segment(auto is_before) const {
  const auto after = std::ranges::partition_point(extent_.segments, is_before);
  return after == extent_.segments.begin() ? start() : *std::prev(after);
}

Point Log::before(std::uint64_t offset) const {
  if (offset >= visible().offset) return visible();
  return last_segment([&](const Point& segment) { return segment.offset <= offset; });
}

Point Log::before(WallTime time) const {
  if (time > visible().time) return visible();
  return last_segment([&](const Point& segment) {
    return segment.time < time && segment.position < visible().position;
  });
}

std::size_t Log::segment_at(std::uint64_t position) const {
  const std::vector<Point>& all = extent_.segments;
  return std::ranges::upper_bound(all, position, {}, &Point::position) - all.begin() - 1;
}

char* Log::extend(std::size_t size, std::uint32_t count, WallTime now) {
  if (frame_ == kNoFrame) open_frame(now);
  extent_.end.position += size;
  extent_.end.offset += count;
  // The small records that follow a large one must not double the buffer.
  if (size >= kMiB && size > tail_.spare()) tail_.reserve(std::max(size + kMiB, tail_.size()));
  return tail_.extend(size);
}

// Times never fall within a log, whatever the clock does, so that they can be searched.
void Log::open_frame(WallTime now) {
  Point& end = extent_.end;
  if (std::exchange(rolls_, false) || extent_.segments.empty() ||
      end.position - extent_.segments.back().position >= segment_bytes) {
    open_segment();
  }
  frame_ = end.position;
  frame_offset_ = end.offset;
  tail_.extend(sizeof(FrameHeader));
  end.position += sizeof(FrameHeader);
  end.time = std::max(end.time, now);
}

void Log::open_segment() {
  Point& end = extent_.end;
  extent_.segments.push_back(end);
  // A session partition's segment is usually trimmed before the journal needs it on disk.
  if (name().kind != Kind::sessions) sync_goal_ = std::max(sync_goal_, end.position);
  tail_.append(bytes_of(make_preamble(0, end.offset, end.time)));
  end.position += sizeof(Preamble);
}

void Log::copy(const Frame& frame) {
  if (frame.position != end().position) open_segment();
  put(put(tail_.extend(frame.size()), bytes_of(frame.header)), frame.body);
  extent_.end = frame.end();
}

void Log::move_end(const Point& end) {
  extent_.end = committed_ = written_ = synced_ = end;
  sync_goal_ = 0;
  ++moves_;
}

void Log::seal() {
  if (frame_ == kNoFrame) return;
  const Bytes frame = tail(frame_, end().position);
  const FrameHeader header{.size = static_cast<std::uint32_t>(frame.size() - sizeof(FrameHeader)),
                           .count = static_cast<std::uint32_t>(end().offset - frame_offset_),
                           .epoch = epoch,
                           .offset = frame_offset_,
                           .time = end().time};
  char* const place = const_cast<char*>(frame.data());
  put(place, bytes_of(header));
  seal_frame(place, std::exchange(frame_, kNoFrame));
}

void Log::note_written(const Point& point) {
  if (point.position <= written_.position) return;
  tail_.consume(point.position - written_.position);
  written_ = point;
}

void Log::note_synced(const Point& point) {
  note_written(point);
  if (point.position > synced_.position) synced_ = point;
}

}  // namespace switchyard::log
