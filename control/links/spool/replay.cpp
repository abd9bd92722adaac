#include "control/links/spool/replay.h"

namespace switchyard::links {

LinkStore::Replay::Replay(LinkStore& store) : store_(store) {
  open_->term = store.term_;
  store.gateway_.begin(open_);
}

// Beginning too early does no harm, so it begins with a whole segment.
void LinkStore::Replay::begin_at(std::uint64_t position) {
  const std::vector<log::Point>& segments = open_->segments;
  const auto after = std::ranges::upper_bound(segments, position, {}, &log::Point::position);
  const log::Point& start = after == segments.begin() ? segments.front() : *std::prev(after);
  began_at_ = store_.replay_from_ = start.position;
  held_.clear();
  store_.erase_facts_if([](const FactKey&) { return true; });
  store_.apply({StoreRecord::Type::clear});
  read_ = store_.begin_read(start, kReadBytes);
}

bool LinkStore::Replay::advance() {
  if (read_ == nullptr) {
    if (!is_done(*open_)) return false;
    store_.end_ = open_->end.position;
    if (open_->segments.empty()) return true;
    read_ = store_.begin_read(open_->segments.back(), 0);
  }
  if (!is_done(*read_)) return false;
  const std::shared_ptr<LinkLogRead> read = read_;
  const std::vector<log::Frame>& frames = read->frames;
  // A repair may have taken a part of the checkpoint, which older frames may still have.
  const bool has_gap = std::ranges::any_of(frames, &log::Frame::is_gap);
  if (!began_at_ || (has_gap && began_at_ != open_->segments.front().position)) {
    const bool is_known = !has_gap && !frames.empty();
    begin_at(is_known ? load<LinkFrameHead>(frames[0].body.data()).replay_from : 0);
    return false;
  }
  const bool is_last = frames.empty() || frames.back().end().position >= store_.end_;
  if (!is_last) read_ = store_.begin_read(frames.back().end(), kReadBytes);
  for (const log::Frame& frame : frames) take(frame);
  if (!is_last) return false;
  for (auto& [endpoint, spool] : store_.spools_) spool.end_replay();
  return true;
}

// A commit that lacks its end was cut off by a crash, and never acknowledged. But one that runs
// into a gap may have been whole.
void LinkStore::Replay::take(const log::Frame& frame) {
  if (frame.is_gap()) return apply_held();
  const auto head = load<LinkFrameHead>(frame.body.data());
  store_.replay_from_ = std::max(store_.replay_from_, head.replay_from);
  if (head.begins_commit != 0) held_.clear();
  const bool is_chunk = head.holds == LinkFrameHead::Holds::messages;
  held_.push_back({{frame.position, frame.header.offset, frame.body.size()},
                   std::string(frame.body.substr(0, is_chunk ? ChunkHead::kEnd : Bytes::npos))});
  if (head.ends_commit != 0) apply_held();
}

void LinkStore::Replay::apply_held() {
  for (const auto& [place, body] : held_) {
    if (const std::optional<ChunkHead> chunk = ChunkHead::of(body)) {
      store_.apply({.type = StoreRecord::Type::chunk,
                    .endpoint = chunk->endpoint,
                    .first = chunk->range.first,
                    .second = chunk->range.last,
                    .value = bytes_of(place)});
      continue;
    }
    for (Bytes rest = Bytes(body).substr(sizeof(LinkFrameHead)); !rest.empty();)
      store_.apply(StoreRecord::take_from(rest));
  }
  held_.clear();
}

}  // namespace switchyard::links
