// Walks one log from its start, and past each damaged stretch to where it is intact again. It
// blocks.
#pragma once

#include "dataplane/log/file_view.h"
#include "dataplane/log/inspection.h"

namespace switchyard::log {

class LogWalk {
 public:
  using Visit = std::function<const char*(const Frame&)>;

  LogWalk(io::Folder& folder, const Name& name, const JournaledLog& journaled,
          const SegmentHeads& heads, Inspection& inspection);

  // Adds the log and its findings to the inspection. Only whole journals can tell that what follows
  // a bad frame was never acknowledged.
  Result<> run(bool are_journals_whole, const Visit& visit);

 private:
  using Segments = std::map<std::uint64_t, FileView>;

  FileView& view_of(std::uint64_t position);
  void set_aside_strays();
  bool find_start();
  bool walk_segment(const Visit& visit);
  bool take_preamble();
  void take_frame(const Frame& frame, const Visit& visit);
  bool skip_damage(Integrity integrity);
  std::optional<Point> next_intact_point(Segments::iterator segment, std::uint64_t from);
  bool may_follow(const Point& point) const;
  void note_tail();

  void move_to(const Point& point);
  void lose(const Point& to, const std::string& cause);
  void note(Finding::Kind kind, const FileView& segment, std::uint64_t from, std::uint64_t to,
            const std::string& cause);
  std::uint64_t limit_of(Segments::iterator segment) const;
  bool may_end_here() const { return is_end_known_ && at_.position >= committed_; }

  io::Folder& folder_;
  Inspection& inspection_;
  const std::size_t findings_before_;
  const bool is_marked_;
  const entry::Mark mark_;
  RepairPlan plan_;
  Segments segments_;
  Segments::iterator segment_;
  Point at_;
  std::uint64_t committed_;  // The least that the log must reach.
  bool is_end_known_ = true;
  bool fits_mark_ = false;
  bool has_stray_chunk_ = false;
  std::optional<std::size_t> open_loss_;  // The finding that awaits the time of an intact frame.
};

}  // namespace switchyard::log
