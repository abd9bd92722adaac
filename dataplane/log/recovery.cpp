#include "dataplane/log/recovery.h"

#include <set>

#include "dataplane/log/folder_ops.h"

namespace switchyard::log {
namespace {

class LogRecovery {
 public:
  LogRecovery(FolderOps& ops, const entry::Mark& mark, SegmentHeads files, Recovered& recovered)
      : ops_(ops), mark_(mark), files_(std::move(files)),
        recovered_(recovered), extent_{mark.log, {}, mark.synced}, committed_(mark.synced.position),
        written_(mark.synced) {}

  // Adds to `needed` the chunks that the log's own files may lack. It changes no file.
  void begin(std::span<const JournalChunk> chunks, std::vector<const JournalChunk*>& needed) {
    check_synced_part();
    chunks_ = chunks;
    for (const auto& [position, head] : files_) found_.insert(position);
    for (const JournalChunk& chunk : chunks) {
      if (chunk.end() <= mark_.synced.position) continue;
      needed.push_back(&chunk);
      std::uint64_t& size = files_[chunk.where.segment].size;
      size = std::max(size, chunk.end() - chunk.where.segment);
      committed_ = std::max(committed_, chunk.end());
    }
  }

  // Once those have been written, as far as there was room.
  void finish(const Shortfalls& shortfalls) {
    if (ops_.error()) return;
    const auto shortfall = shortfalls.find(mark_.log);
    if (shortfall != shortfalls.end()) shortfall_ = shortfall->second;
    read_tail();
    if (shortfall != shortfalls.end() && !ops_.error()) keep_unwritten();
    for (const auto& [position, head] : files_) {
      if (position < mark_.start.position || position >= extent_.end.position)
        ops_.remove(file_of(position));
    }
    recovered_.logs.emplace(mark_.log, std::move(extent_));
  }

 private:
  std::string file_of(std::uint64_t segment) const {
    return SegmentFile{mark_.log, segment}.text();
  }

  // The segment as it would be with every chunk written.
  FileView view_of(std::uint64_t segment) {
    FileView view(ops_.folder(), SegmentFile{mark_.log, segment});
    if (segment < shortfall_ || found_.contains(segment)) view.set_file_size(files_[segment].size);
    if (shortfall_ == UINT64_MAX) return view;
    for (const JournalChunk& chunk : chunks_) {
      if (chunk.where.segment == segment && chunk.end() > shortfall_) view.add(chunk);
    }
    return view;
  }

  void keep_unwritten() {
    Unwritten unwritten{written_};
    for (std::size_t index = 0; index < extent_.segments.size(); ++index) {
      const std::uint64_t from = std::max(extent_.segments[index].position, written_.position);
      const std::uint64_t to = extent_.end_of_segment(index).position;
      if (from >= to) continue;
      FileView view = view_of(extent_.segments[index].position);
      unwritten.bytes += view.bytes(from, to - from);
      ops_.check(view);
    }
    extent_.unwritten = std::make_shared<const Unwritten>(std::move(unwritten));
  }

  void check_synced_part() {
    for (std::uint64_t at = mark_.start.position; at < mark_.synced.position;) {
      const auto file = files_.find(at);
      if (file == files_.end() && extent_.segments.empty())
        return ops_.fail({file_of(at), 0, "the file is missing"});
      if (file == files_.end()) {
        const std::uint64_t last = extent_.segments.back().position;
        return ops_.fail(
            {file_of(last), at - last, "the file is cut short, or the next is missing"});
      }
      const FileHead& head = file->second;
      if (head.integrity != Integrity::intact)
        return ops_.fail(
            {file_of(at), 0, "its preamble is cut short or does not fit its checksum"});
      extent_.segments.push_back({at, head.preamble.first_offset, head.preamble.time_before});
      at += head.size;
    }
  }

  // A partition that was written directly may go on past all that the journal knows.
  void read_tail() {
    Point& end = extent_.end;
    FileFault stop{file_of(end.position), 0, "the file is missing"};
    bool is_whole = extent_.segments.empty() || read_rest(extent_.segments.back().position, stop);
    while (is_whole && files_.contains(end.position)) {
      const Point start = end;
      is_whole = read_rest(start.position, stop);
      if (end != start) extent_.segments.push_back(start);
      is_whole = is_whole && end != start;
    }
    if (end.position < committed_) return ops_.fail(stop);
    if (!is_whole) recovered_.remarks.push_back(ops_.remark(stop));
  }

  // Moves the log's end through one segment. False if that has bytes beyond.
  bool read_rest(std::uint64_t segment, FileFault& stop) {
    const std::string file = file_of(segment);
    const std::uint64_t size = files_[segment].size;
    const std::uint64_t offset = extent_.end.position - segment;
    stop = {file, offset, "the file is cut short"};
    if (offset >= size) return offset != 0;
    FileView view = view_of(segment);
    Point next = extent_.end;
    if (offset == 0) {
      Preamble preamble;
      stop.cause = "its preamble is cut short or does not fit its checksum";
      const Integrity found = view.preamble(preamble);
      ops_.check(view);
      if (found != Integrity::intact) return false;
      next.position += sizeof preamble;
    }
    Frame frame;
    const Integrity found = view.take_frames(next, frame, [&] {
      extent_.end = next;
      if (next.position <= shortfall_) written_ = next;
    });
    ops_.check(view);
    stop = {file, next.position - segment, cause_of(found)};
    const std::uint64_t kept = extent_.end.position - segment;
    if (kept != size && extent_.end.position < committed_) return false;
    if (kept != size) ops_.truncate(file, kept);
    if (segment < shortfall_ || kept != size) ops_.sync(file);
    return kept == size;
  }

  FolderOps& ops_;
  const entry::Mark mark_;
  SegmentHeads files_;
  Recovered& recovered_;
  Extent extent_;
  std::uint64_t committed_;  // The least that the log must reach.
  std::span<const JournalChunk> chunks_;
  std::set<std::uint64_t> found_;         // The segments that had a file before the replay.
  std::uint64_t shortfall_ = UINT64_MAX;  // From here on its files may lack what the chunks hold.
  Point written_;                         // The last point before that.
};

using IsGivenUp = std::function<bool(const Name&)>;

void recover_shard(FolderOps& ops, JournalContents& journal, FolderScan& scan, Recovered& recovered,
                   const IsGivenUp& is_given_up) {
  if (!journal.damage.empty()) return ops.fail(journal.damage.front());
  for (const FileFault& torn : journal.torn) recovered.remarks.push_back(ops.remark(torn));
  std::vector<LogRecovery> logs;
  std::vector<const JournalChunk*> needed;
  for (const auto& [name, journaled] : journal.logs) {
    if (ops.error() || (!journaled.is_dropped && !journaled.mark)) continue;
    auto files = scan.logs.extract(name);
    SegmentHeads heads = files ? std::move(files.mapped()) : SegmentHeads();
    if (journaled.is_dropped || is_given_up(name)) {
      for (const auto& [position, head] : heads) ops.remove(SegmentFile{name, position}.text());
    } else {
      logs.emplace_back(ops, *journaled.mark, std::move(heads), recovered)
          .begin(journaled.chunks, needed);
    }
  }
  const Shortfalls shortfalls = replay(ops, std::move(needed));
  for (LogRecovery& log : logs) log.finish(shortfalls);
}

Result<Recovered> recover_once(FolderOps& ops, const IsGivenUp& is_given_up) {
  io::Folder& folder = ops.folder();
  Result<FolderScan> scan = scan_folder(folder);
  if (!scan) return scan.error();
  Recovered recovered{.run = scan->runs.empty() ? 1 : scan->runs.rbegin()->first + 1};
  // After a kill, what is read here may be only in the kernel's memory.
  for (const auto& [run, shards] : scan->runs) {
    for (const auto& [shard, journals] : shards) {
      for (const auto& [file, head] : journals)
        ops.sync(recovered.old_journals.emplace_back(file.text()));
    }
  }
  for (const auto& [name, positions] : scan->starts) {
    for (const std::uint64_t position : positions)
      recovered.old_journals.push_back(start_file_of({name, position}));
  }
  ops.sync_names();
  const Result<> read = read_last_run(folder, *scan, [&](JournalContents journal) {
    recover_shard(ops, journal, *scan, recovered, is_given_up);
  });
  if (!read) return read.error();
  if (!scan->logs.empty()) {
    const auto& [name, files] = *scan->logs.begin();
    ops.fail({SegmentFile{name, files.begin()->first}.text(), 0,
              "no journal knows of it, so a journal is missing or cut short"});
  }
  ops.sync_names();
  if (ops.error()) return *ops.error();
  recovered.lack_of_room = ops.lack_of_room();
  return recovered;
}

}  // namespace

Result<Recovered> recover(io::Folder& folder, const GivesUp& gives_up) {
  std::set<Name> given_up;
  std::vector<std::string> remarks;
  const auto is_given_up = [&](const Name& name) {
    if (gives_up && !given_up.contains(name) && gives_up(name, false)) given_up.insert(name);
    return given_up.contains(name);
  };
  for (;;) {
    FolderOps ops(folder);
    Result<Recovered> recovered = recover_once(ops, is_given_up);
    if (recovered)
      recovered->remarks.insert(recovered->remarks.end(), remarks.begin(), remarks.end());
    const std::optional<SegmentFile> damaged = SegmentFile::parse(ops.damaged_file());
    if (recovered || !damaged || !gives_up || !gives_up(damaged->log, true) ||
        !given_up.insert(damaged->log).second)
      return recovered;
    remarks.push_back(folder.path_of(ops.damaged_file()) +
                      " is damaged, so its replica is rebuilt from the others");
  }
}

Result<> read_all(io::Folder& folder, const Extent& log,
                  const std::function<const char*(const Frame&)>& visit) {
  FolderOps ops(folder);
  for (std::size_t index = 0; index < log.segments.size() && !ops.error(); ++index) {
    const std::uint64_t segment = log.segments[index].position;
    const Point end = log.end_of_segment(index);
    const std::uint64_t written = log.unwritten ? log.unwritten->from.position : end.position;
    FileView view(folder, SegmentFile{log.name, segment});
    view.set_file_size(std::clamp(written, segment, end.position) - segment);
    const std::string& file = view.file();
    Point next = log.segments[index];
    next.position += sizeof(Preamble);
    Frame frame;
    const auto take = [&] {
      if (const char* const cause = ops.error() ? nullptr : visit(frame))
        ops.fail({file, frame.position - segment, cause});
    };
    Integrity found = view.take_frames(next, frame, take);
    ops.check(view);
    if (log.unwritten && next.position >= written) {
      const Bytes rest = Bytes(log.unwritten->bytes).substr(next.position - written);
      found = take_frames(rest.substr(0, end.position - next.position), next, frame, take);
    }
    if (next.position != end.position) ops.fail({file, next.position - segment, cause_of(found)});
  }
  if (ops.error()) return *ops.error();
  return {};
}

}  // namespace switchyard::log
