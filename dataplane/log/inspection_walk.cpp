#include "dataplane/log/inspection_walk.h"

#include <algorithm>

namespace switchyard::log {
namespace {

using enum Finding::Kind;

constexpr std::uint64_t kShortestSegment = sizeof(Preamble) + sizeof(FrameHeader);

}  // namespace

LogWalk::LogWalk(io::Folder& folder, const Name& name, const JournaledLog& journaled,
                 const SegmentHeads& heads, Inspection& inspection)
    : folder_(folder), inspection_(inspection), findings_before_(inspection.findings.size()),
      is_marked_(journaled.mark.has_value()),
      mark_(journaled.mark.value_or(entry::Mark{name})), plan_{{name}}, at_(mark_.start),
      committed_(mark_.synced.position) {
  for (const auto& [position, head] : heads) {
    if (position >= at_.position) view_of(position).set_file_size(head.size);
  }
  for (const JournalChunk& chunk : journaled.chunks) {
    if (chunk.end() <= mark_.synced.position) continue;
    has_stray_chunk_ |=
        chunk.where.position < mark_.synced.position || chunk.where.segment < at_.position;
    if (chunk.where.segment < at_.position) continue;
    view_of(chunk.where.segment).add(chunk);
    plan_.chunks.push_back(chunk);
    committed_ = std::max(committed_, chunk.end());
  }
}

FileView& LogWalk::view_of(std::uint64_t position) {
  return segments_.try_emplace(position, folder_, SegmentFile{mark_.log, position}).first->second;
}

Result<> LogWalk::run(bool are_journals_whole, const Visit& visit) {
  is_end_known_ = are_journals_whole && is_marked_;
  if (!is_marked_ && !segments_.empty()) {
    note(damage, segments_.begin()->second, 0, 0,
         "no journal knows of it, so a journal is missing or cut short");
  }
  set_aside_strays();
  move_to(at_);
  segment_ = segments_.begin();
  if (find_start()) {
    while (segment_ != segments_.end() && walk_segment(visit)) (segment_++)->second.forget_window();
  }
  note_tail();
  for (const auto& [position, segment] : segments_) {
    if (segment.error()) return *segment.error();
  }
  const auto is_damage = [](const Finding& each) { return each.kind == damage; };
  std::vector<Finding>& findings = inspection_.findings;
  if ((!fits_mark_ || has_stray_chunk_) &&
      std::none_of(findings.begin() + std::ptrdiff_t(findings_before_), findings.end(),
                   is_damage)) {
    findings.push_back({damage,
                        {SegmentFile{mark_.log, mark_.start.position}.text(), 0,
                         "the log does not fit what the journal says of it"}});
  }
  plan_.extent.end = at_;
  if (is_marked_ || !plan_.extent.segments.empty()) inspection_.logs.push_back(std::move(plan_));
  return {};
}

void LogWalk::set_aside_strays() {
  for (auto segment = segments_.begin(); segment != segments_.end();) {
    const auto next = std::next(segment);
    const FileView& view = segment->second;
    if (next != segments_.end() && next->first - view.begin() < kShortestSegment) {
      note(damage, next->second, next->first, next->second.end(), "no segment can begin there");
      segments_.erase(next);
      continue;
    }
    if (view.end() > limit_of(segment))
      note(damage, view, limit_of(segment), view.end(), "it runs on into the next segment");
    segment = next;
  }
}

// Without its first files a log starts later, as if retention had taken them.
bool LogWalk::find_start() {
  if (segment_ != segments_.end() && segment_->first == at_.position) return true;
  if (may_end_here() || (segments_.empty() && at_.position == committed_)) return false;
  Point start = mark_.synced;
  if (!segments_.empty()) {
    start = next_intact_point(segment_, segment_->first).value_or(at_);
    start.position = segment_->first;
  }
  start.offset = std::max(start.offset, at_.offset);
  if (is_marked_) {
    inspection_.findings.push_back(
        {damage,
         {SegmentFile{mark_.log, at_.position}.text(), 0, "the file is missing"},
         0,
         Finding::Loss{mark_.log, at_, start}});
  }
  move_to(start);
  return true;
}

// True if the log goes on in the next.
bool LogWalk::walk_segment(const Visit& visit) {
  if (!take_preamble()) return false;
  FileView& view = segment_->second;
  while (at_.position != limit_of(segment_) && !view.error()) {
    Frame frame;
    Integrity found = view.frame(at_.position, limit_of(segment_), frame);
    if (found == Integrity::intact &&
        (frame.header.offset != at_.offset || frame.end().offset < at_.offset))
      found = Integrity::damaged;
    if (found == Integrity::intact) {
      take_frame(frame, visit);
    } else if (!skip_damage(found)) {
      return false;
    }
  }
  return !view.error();
}

// A segment without a frame is no part of a log.
bool LogWalk::take_preamble() {
  FileView& view = segment_->second;
  Preamble preamble;
  const bool is_intact = view.preamble(preamble) == Integrity::intact;
  const bool fits = is_intact && preamble.first_offset == at_.offset;
  const std::uint64_t first = at_.position + sizeof preamble;
  if (at_.position >= committed_) {
    Frame frame;
    const bool has_frame = view.frame(first, limit_of(segment_), frame) == Integrity::intact &&
                           frame.header.offset == at_.offset;
    if (is_end_known_ ? !has_frame || !is_intact
                      : !has_frame && !next_intact_point(segment_, first))
      return false;
  }
  if (!fits) {
    note(damage, view, at_.position, first,
         !view.has_file() ? "the file is missing"
         : is_intact      ? "its preamble does not follow on from the segment before"
                          : "its preamble is cut short or does not fit its checksum");
    plan_.bad_preambles.push_back(at_);
  }
  plan_.extent.segments.push_back(at_);
  at_.position = first;
  return true;
}

void LogWalk::take_frame(const Frame& frame, const Visit& visit) {
  ++inspection_.frames;
  if (const char* const cause = visit(frame)) return lose(frame.end(), cause);
  std::vector<Finding>& findings = inspection_.findings;
  if (open_loss_) findings[*std::exchange(open_loss_, {})].loss->to.time = frame.header.time;
  if (frame.is_gap()) {
    const bool goes_on = findings.size() > findings_before_ && findings.back().kind == gap &&
                         findings.back().loss->to.position == at_.position;
    if (!goes_on) {
      note(gap, segment_->second, at_.position, at_.position, "an earlier repair left a gap");
      findings.back().loss = {mark_.log, at_};
    }
    findings.back().loss->to = frame.end();
    open_loss_ = findings.size() - 1;
  }
  move_to(frame.end());
}

// Gives up the bytes from here to the next known point. False if the log ends here instead.
bool LogWalk::skip_damage(Integrity integrity) {
  const FileView& view = segment_->second;
  const bool is_empty = at_.position == view.begin() + sizeof(Preamble);
  if (may_end_here() && !is_empty) return false;
  const std::uint64_t least = at_.position + sizeof(FrameHeader);
  if (limit_of(segment_) < least) {
    const auto next = std::next(segment_);
    note(damage, next->second, next->first, next->second.end(), "no segment can begin there");
    segments_.erase(next);
    return true;
  }
  std::optional<Point> to = next_intact_point(segment_, least);
  const Point& synced = mark_.synced;
  if (synced.position >= least && may_follow(synced) && (!to || synced.position < to->position))
    to = synced;
  if (!to && at_.position >= committed_ && !is_empty) return false;
  if (!to) to = {std::max(committed_, least), at_.offset};
  to->position = std::min(to->position, limit_of(segment_));
  if (!may_follow(*to)) to->offset = at_.offset;
  lose(*to, !view.has_file()            ? "the file is missing"
            : view.end() > at_.position ? cause_of(integrity)
                                        : "the file is cut short, or the next is missing");
  return true;
}

// The first preamble or frame from there on that can be believed.
std::optional<Point> LogWalk::next_intact_point(Segments::iterator segment, std::uint64_t from) {
  for (; segment != segments_.end(); ++segment) {
    FileView& view = segment->second;
    std::optional<Point> found;
    Preamble preamble;
    if (from <= view.begin() && view.preamble(preamble) == Integrity::intact)
      found = {view.begin(), preamble.first_offset, preamble.time_before};
    Frame frame;
    for (from = std::max(from, view.begin() + sizeof preamble);
         !(found && may_follow(*found)) && view.find(from, limit_of(segment), frame);
         from = frame.position + frame.size()) {
      found = {frame.position, frame.header.offset, frame.header.time};
    }
    if (segment != segment_) view.forget_window();
    if (found && may_follow(*found)) return found;
  }
  return {};
}

bool LogWalk::may_follow(const Point& point) const {
  return point.offset >= at_.offset && (point.offset - at_.offset) / UINT32_MAX <=
                                           (point.position - at_.position) / (2 * kGapBytes);
}

void LogWalk::note_tail() {
  for (; segment_ != segments_.end(); ++segment_) {
    const FileView& view = segment_->second;
    const std::uint64_t from = std::max(at_.position, view.begin());
    if (from < view.end())
      note(is_end_known_ ? torn_tail : damage, view, from, view.end(), "no whole frame follows on");
  }
}

void LogWalk::move_to(const Point& point) {
  at_ = point;
  fits_mark_ |= at_.position == mark_.synced.position && at_.offset == mark_.synced.offset;
}

void LogWalk::lose(const Point& to, const std::string& cause) {
  const Finding::Loss loss{mark_.log, at_, to};
  note(damage, segment_->second, at_.position, to.position, cause);
  inspection_.findings.back().loss = loss;
  open_loss_.reset();
  plan_.gaps.push_back(loss);
  move_to({to.position, to.offset, at_.time});
}

void LogWalk::note(Finding::Kind kind, const FileView& segment, std::uint64_t from,
                   std::uint64_t to, const std::string& cause) {
  from = std::max(from, segment.begin());
  inspection_.findings.push_back({kind,
                                  {segment.file(), from - segment.begin(), cause},
                                  std::max(std::min(to, segment.end()), from) - from});
}

std::uint64_t LogWalk::limit_of(Segments::iterator segment) const {
  return ++segment == segments_.end() ? UINT64_MAX : segment->first;
}

}  // namespace switchyard::log
