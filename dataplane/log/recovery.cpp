#include "dataplane/log/recovery.h"

#include <fmt/format.h>

#include <cerrno>

namespace switchyard::log {
namespace {

// A folder whose first error ends the work.
class Steps {
 public:
  explicit Steps(io::Folder& folder) : folder_(folder) {}

  const std::optional<Error>& error() const { return error_; }
  void fail(Error error) {
    if (!error_) error_ = std::move(error);
  }
  void fail(const Fault& fault) { fail(Error{describe(fault, folder_.path_of(""))}); }

  std::string read(const std::string& file, std::uint64_t offset, std::uint64_t size) {
    Result<std::string> bytes = read_bytes(folder_, file, offset, size);
    if (!bytes) fail(bytes.error());
    return bytes ? std::move(*bytes) : std::string();
  }
  void write(const std::string& file, std::uint64_t offset, Bytes bytes) {
    if (!error_) check("write", file, folder_.write(file, offset, bytes));
  }
  void truncate(const std::string& file, std::uint64_t size) {
    if (!error_) check("cut", file, folder_.truncate(file, size));
  }
  void remove(const std::string& file) {
    if (!error_) check("remove", file, folder_.remove(file));
  }
  void sync(const std::string& file) {
    if (!error_) check("sync", file, folder_.sync(file));
  }
  void sync_names() {
    if (!error_) check("sync", "", folder_.sync_names());
  }
  std::string remark(const Fault& torn) const {
    return fmt::format("cut off a torn tail of {} at offset {}", folder_.path_of(torn.file),
                       torn.offset);
  }

 private:
  void check(const char* action, const std::string& file, int error) {
    if (error != 0)
      fail(system_error(fmt::format("cannot {} {}", action, folder_.path_of(file)), error));
  }

  io::Folder& folder_;
  std::optional<Error> error_;
};

class LogRecovery {
 public:
  LogRecovery(Steps& steps, const entry::Mark& mark, SegmentHeads files, Recovered& recovered)
      : steps_(steps),
        mark_(mark),
        files_(std::move(files)),
        recovered_(recovered),
        extent_{mark.log, {}, mark.synced},
        committed_(mark.synced.position) {}

  void run(std::span<const Testimony::Piece> pieces) {
    check_synced_part();
    replay(pieces);
    if (!steps_.error()) read_tail();
    for (const auto& [position, head] : files_) {
      if (position < mark_.start.position || position >= extent_.end.position)
        steps_.remove(file_of(position));
    }
    recovered_.logs.emplace(mark_.log, std::move(extent_));
  }

 private:
  std::string file_of(std::uint64_t segment) const {
    return SegmentFile{mark_.log, segment}.text();
  }

  void check_synced_part() {
    for (std::uint64_t at = mark_.start.position; at < mark_.synced.position;) {
      const auto file = files_.find(at);
      if (file == files_.end() && extent_.segments.empty())
        return steps_.fail({file_of(at), 0, "the file is missing"});
      if (file == files_.end()) {
        const std::uint64_t last = extent_.segments.back().position;
        return steps_.fail(
            {file_of(last), at - last, "the file is cut short, or the next is missing"});
      }
      const FileHead& head = file->second;
      if (head.soundness != Soundness::sound)
        return steps_.fail(
            {file_of(at), 0, "its preamble is cut short or does not fit its checksum"});
      extent_.segments.push_back({at, head.preamble.first_offset, head.preamble.time_before});
      at += head.size;
    }
  }

  // Pieces that lie end to end are written together.
  void replay(std::span<const Testimony::Piece> pieces) {
    entry::Append joined{};
    std::string bytes;
    const auto write = [&] {
      if (bytes.empty()) return;
      const std::uint64_t offset = joined.position - joined.segment;
      steps_.write(file_of(joined.segment), offset, bytes);
      std::uint64_t& size = files_[joined.segment].size;
      size = std::max(size, offset + bytes.size());
      committed_ = std::max(committed_, joined.position + bytes.size());
      bytes.clear();
    };
    for (const Testimony::Piece& piece : pieces) {
      if (piece.where.position + piece.where.size <= mark_.synced.position) continue;
      if (piece.where.segment != joined.segment ||
          piece.where.position != joined.position + bytes.size() || bytes.size() > 4 * kMiB) {
        write();
      }
      if (bytes.empty()) joined = piece.where;
      bytes += piece.bytes;
    }
    write();
  }

  // A partition that was written directly may go on past all that the journal knows.
  void read_tail() {
    Point& end = extent_.end;
    Fault stop{file_of(end.position), 0, "the file is missing"};
    bool is_whole = extent_.segments.empty() || read_rest(extent_.segments.back().position, stop);
    while (is_whole && files_.contains(end.position)) {
      const Point start = end;
      is_whole = read_rest(start.position, stop);
      if (end != start) extent_.segments.push_back(start);
      is_whole = is_whole && end != start;
    }
    if (end.position < committed_) return steps_.fail(stop);
    if (!is_whole) recovered_.remarks.push_back(steps_.remark(stop));
  }

  // Moves the log's end through one segment. False if that has bytes beyond.
  bool read_rest(std::uint64_t segment, Fault& stop) {
    const std::string file = file_of(segment);
    const std::uint64_t size = files_[segment].size;
    const std::uint64_t offset = extent_.end.position - segment;
    stop = {file, offset, "the file is cut short"};
    if (offset >= size) return offset != 0;
    const std::string bytes = steps_.read(file, offset, size - offset);
    Point next = extent_.end;
    if (offset == 0) {
      Preamble preamble;
      stop.cause = "its preamble is cut short or does not fit its checksum";
      if (read_preamble(bytes, preamble) != Soundness::sound) return false;
      next.position += sizeof preamble;
    }
    Frame frame;
    const Soundness found = take_frames(Bytes(bytes).substr(next.position - extent_.end.position),
                                        next, frame, [&] { extent_.end = next; });
    stop = {file, next.position - segment, cause_of(found)};
    const std::uint64_t kept = extent_.end.position - segment;
    if (kept != size && extent_.end.position < committed_) return false;
    if (kept != size) steps_.truncate(file, kept);
    steps_.sync(file);
    return kept == size;
  }

  Steps& steps_;
  const entry::Mark mark_;
  SegmentHeads files_;
  Recovered& recovered_;
  Extent extent_;
  std::uint64_t committed_;  // The least that the log must reach.
};

void recover_shard(Steps& steps, JournalContents& journal, Survey& survey, Recovered& recovered) {
  if (!journal.damage.empty()) return steps.fail(journal.damage.front());
  for (const Fault& torn : journal.torn) recovered.remarks.push_back(steps.remark(torn));
  for (const auto& [name, said] : journal.logs) {
    if (steps.error() || (!said.is_dropped && !said.mark)) continue;
    auto files = survey.logs.extract(name);
    SegmentHeads heads = files ? std::move(files.mapped()) : SegmentHeads();
    if (said.is_dropped) {
      for (const auto& [position, head] : heads) steps.remove(SegmentFile{name, position}.text());
    } else {
      LogRecovery(steps, *said.mark, std::move(heads), recovered).run(said.pieces);
    }
  }
}

}  // namespace

// The first shard's journal is written last, so a run without it never began.
Result<Recovered> recover(io::Folder& folder) {
  Result<Survey> survey = take_survey(folder);
  if (!survey) return survey.error();
  Steps steps(folder);
  Recovered recovered{.run = survey->runs.empty() ? 1 : survey->runs.rbegin()->first + 1};
  // After a kill, what is read here may be only in the kernel's memory.
  for (const auto& [run, shards] : survey->runs) {
    for (const auto& [shard, journals] : shards) {
      for (const auto& [file, head] : journals)
        steps.sync(recovered.old_journals.emplace_back(file.text()));
    }
  }
  steps.sync_names();
  bool has_begun = false;
  for (auto run = survey->runs.rbegin(); run != survey->runs.rend() && !has_begun; ++run) {
    for (const auto& [shard, journals] : run->second) {
      Result<JournalContents> journal = read_journals(folder, journals);
      if (!journal) return journal.error();
      has_begun = has_begun || (shard == 0 && journal->frames != 0);
      if (has_begun) recover_shard(steps, *journal, *survey, recovered);
    }
  }
  if (!survey->logs.empty()) {
    const auto& [name, files] = *survey->logs.begin();
    steps.fail({SegmentFile{name, files.begin()->first}.text(), 0,
                "no journal knows of it, so a journal is missing or cut short"});
  }
  steps.sync_names();
  if (steps.error()) return *steps.error();
  return recovered;
}

Result<> read_all(io::Folder& folder, const Extent& log,
                  const std::function<const char*(const Frame&)>& visit) {
  Steps steps(folder);
  for (std::size_t index = 0; index < log.segments.size() && !steps.error(); ++index) {
    const std::uint64_t segment = log.segments[index].position;
    const Point end = index + 1 < log.segments.size() ? log.segments[index + 1] : log.end;
    const std::string file = SegmentFile{log.name, segment}.text();
    Point next = log.segments[index];
    next.position += sizeof(Preamble);
    const std::string bytes =
        steps.read(file, sizeof(Preamble), std::max(end.position, next.position) - next.position);
    Frame frame;
    const Soundness found = take_frames(bytes, next, frame, [&] {
      if (const char* const cause = steps.error() ? nullptr : visit(frame))
        steps.fail({file, frame.position - segment, cause});
    });
    if (next.position != end.position) steps.fail({file, next.position - segment, cause_of(found)});
  }
  if (steps.error()) return *steps.error();
  return {};
}

std::string first_lap(std::span<const Extent> logs) {
  std::string body;
  for (const Extent& log : logs) {
    body += bytes_of(entry::Mark::kTag);
    body += bytes_of(entry::Mark{log.name, log.start(), log.end});
  }
  body += bytes_of(entry::Tag::checkpoint);
  std::string file(bytes_of(make_preamble(1, 0, {})));
  file += bytes_of(
      FrameHeader{.size = static_cast<std::uint32_t>(body.size()), .count = 1, .epoch = 1});
  file += body;
  seal_frame(file.data() + sizeof(Preamble), sizeof(Preamble));
  return file;
}

Result<std::vector<Inheritance>> begin_run(
    io::Folder& folder, Recovered recovered, std::size_t shards,
    const std::function<std::size_t(const Name&)>& shard_of) {
  std::vector<Inheritance> heirs(shards);
  for (auto& [name, log] : recovered.logs) heirs[shard_of(name)].logs.push_back(std::move(log));
  Steps steps(folder);
  for (std::size_t shard = shards; shard-- > 0;) {
    if (shard == 0 && shards > 1) steps.sync_names();
    Inheritance& heir = heirs[shard];
    heir.journal = {recovered.run, static_cast<std::uint32_t>(shard)};
    heir.folder_path = folder.path_of("");
    const std::string lap = first_lap(heir.logs);
    heir.journal_size = lap.size();
    steps.write(heir.journal.text(), 0, lap);
    steps.sync(heir.journal.text());
  }
  steps.sync_names();
  for (const std::string& file : recovered.old_journals) steps.remove(file);
  steps.sync_names();
  if (steps.error()) return *steps.error();
  return heirs;
}

}  // namespace switchyard::log
