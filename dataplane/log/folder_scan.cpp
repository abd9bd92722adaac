#include "dataplane/log/folder_scan.h"

#include <fmt/format.h>

#include <algorithm>

namespace switchyard::log {
namespace {

template <typename Entry>
bool take_entry(Bytes& body, Entry& entry) {
  if (body.size() < sizeof entry) return false;
  entry = load<Entry>(body.data());
  body.remove_prefix(sizeof entry);
  return entry.log.kind >= Kind::state && entry.log.kind <= Kind::links;
}

// What one file of a journal says.
class JournalCycle {
 public:
  JournalCycle(const JournalFile& file, std::uint32_t age) : file_(file), age_(age) {}

  // One commit is under way at a time, so a frame with an intact one behind it was once whole.
  Result<> read(io::Folder& folder, const FileHead& head) {
    FileView view(folder, file_);
    view.set_file_size(head.size);
    Frame frame;
    view.frame(sizeof(Preamble), view.end(), frame);
    // Without a preamble, the first frame's header may still give the cycle.
    const bool has_preamble = head.integrity == Integrity::intact;
    const std::uint32_t epoch = has_preamble ? head.preamble.cycle : frame.header.epoch;
    for (std::uint64_t at = sizeof(Preamble); epoch != 0 && at < view.end();) {
      const Integrity found = view.frame(at, view.end(), frame);
      if (found == Integrity::intact && frame.header.epoch == epoch) {
        ++contents.frames;
        if (!read_entries(frame))
          contents.damage.push_back({view.file(), at, "a frame holds an unknown entry"});
        at += frame.size();
        continue;
      }
      const FileFault fault{view.file(), at, cause_of(found)};
      const bool had_begun =
          frame.header.magic == FrameHeader::kMagic && frame.header.epoch == epoch;
      if (!view.find(at, view.end(), frame, epoch)) {
        if (had_begun) contents.torn.push_back(fault);
        break;
      }
      contents.damage.push_back(fault);
      at = frame.position;
    }
    if (!has_preamble && contents.frames != 0) {
      contents.damage.insert(contents.damage.begin(),
                             {view.file(), 0, "its preamble does not fit its checksum"});
    }
    if (view.error()) return *view.error();
    return {};
  }

  JournalContents contents;
  bool has_checkpoint = false;

 private:
  // False at an entry that makes no sense.
  bool read_entries(const Frame& frame) {
    for (Bytes body = frame.is_gap() ? Bytes() : frame.body; !body.empty();) {
      const auto tag = load<entry::Tag>(body.data());
      body.remove_prefix(sizeof tag);
      if (tag == entry::Tag::checkpoint) {
        has_checkpoint = true;
      } else if (entry::Append append; tag == entry::Tag::append) {
        if (!take_entry(body, append) || append.size > body.size() ||
            append.segment > append.position || append.position >= kFurthestPosition ||
            append.position - append.segment > UINT32_MAX) {
          return false;
        }
        std::vector<JournalChunk>& chunks = contents.logs[append.log].chunks;
        if (append.size != 0)
          chunks.push_back({append, file_, age_, frame.end().position - body.size()});
        body.remove_prefix(append.size);
      } else if (entry::Mark mark; tag == entry::Tag::mark) {
        if (!take_entry(body, mark) || mark.start.position > mark.synced.position ||
            mark.synced.position >= kFurthestPosition)
          return false;
        contents.logs[mark.log].mark = mark;
      } else if (entry::Drop drop; tag == entry::Tag::drop && take_entry(body, drop)) {
        contents.logs[drop.log].is_dropped = true;
      } else if (entry::Cut cut; tag == entry::Tag::cut && take_entry(body, cut)) {
        contents.logs[cut.log].is_cut = true;
        contents.logs[cut.log].chunks.clear();
      } else {
        return false;
      }
    }
    return true;
  }

  JournalFile file_;
  std::uint32_t age_;
};

template <typename Item>
void append_all(std::vector<Item>& to, const std::vector<Item>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

void add_later_cycle(JournalContents& contents, JournalContents cycle, bool is_last) {
  // This leaves in the cycle only the logs that an earlier one spoke of.
  contents.logs.merge(cycle.logs);
  for (const auto& [name, later] : cycle.logs) {
    JournaledLog& journaled = contents.logs[name];
    if (later.mark) journaled.mark = later.mark;
    journaled.is_dropped |= later.is_dropped;
    if (later.is_cut) journaled.chunks.clear();
    append_all(journaled.chunks, later.chunks);
  }
  // A cycle begins only after the last commit of the one before.
  append_all(is_last ? contents.torn : contents.damage, cycle.torn);
  append_all(contents.damage, cycle.damage);
  contents.frames += cycle.frames;
}

Result<JournalContents> read_journals(io::Folder& folder, const FolderScan::Journals& journals) {
  JournalContents contents;
  // From the second cycle on both files exist, and the one that is gone may have been the later.
  for (const auto& [file, head] : journals) {
    const FileHead& other =
        (&head == &journals.front().second ? journals.back() : journals.front()).second;
    if (head.integrity == Integrity::intact && head.preamble.cycle > 1 &&
        (&other == &head || other.size < sizeof(Preamble))) {
      contents.damage.push_back({JournalFile{file.run, file.shard, file.side ^ 1}.text(), 0,
                                 "the file is missing or empty"});
    }
  }
  std::vector<JournalCycle> cycles;
  for (const auto& [file, head] : journals) {
    JournalCycle& cycle = cycles.emplace_back(file, static_cast<std::uint32_t>(cycles.size()));
    if (Result<> read = cycle.read(folder, head); !read) return read.error();
    if (cycle.has_checkpoint) break;
  }
  for (auto cycle = cycles.rbegin(); cycle != cycles.rend(); ++cycle) {
    const bool is_last = std::next(cycle) == cycles.rend() || cycles.front().contents.frames == 0;
    add_later_cycle(contents, std::move(cycle->contents), is_last);
  }
  return contents;
}

std::uint64_t shards_of(const std::map<std::uint32_t, FolderScan::Journals>& run) {
  constexpr std::uint64_t kMostShards = 1024;
  std::uint64_t shards = 0;
  for (const auto& [shard, journals] : run) {
    for (const auto& [file, head] : journals) {
      if (head.integrity == Integrity::intact)
        shards = std::max(shards, head.preamble.first_offset);
    }
  }
  return std::min(shards, kMostShards);
}

void apply_start_files(const FolderScan& scan, JournalContents& journal) {
  for (const auto& [name, positions] : scan.starts) {
    const auto journaled = journal.logs.find(name);
    const auto files = scan.logs.find(name);
    if (journaled == journal.logs.end() || files == scan.logs.end()) continue;
    std::optional<entry::Mark>& mark = journaled->second.mark;
    const auto first = files->second.find(*positions.rbegin());
    if (!mark || first == files->second.end() || first->second.integrity != Integrity::intact ||
        first->first <= mark->start.position)
      continue;
    const Preamble& preamble = first->second.preamble;
    mark->start = {first->first, preamble.first_offset, preamble.time_before};
    if (mark->synced.position < mark->start.position) mark->synced = mark->start;
  }
}

JournalContents missing_journal(std::uint32_t run, std::uint32_t shard) {
  return {.damage = {{JournalFile{run, shard}.text(), 0,
                      "the journal is missing, or holds no whole frame"}}};
}

}  // namespace

Result<std::string> read_bytes(io::Folder& folder, const std::string& file, std::uint64_t offset,
                               std::uint64_t size) {
  std::string bytes(size, '\0');
  std::span<char> into = bytes;
  if (const int error = folder.read(file, offset, into))
    return system_error("cannot read " + folder.path_of(file), error);
  bytes.resize(into.size());
  return bytes;
}

Result<FolderScan> scan_folder(io::Folder& folder) {
  Result<std::vector<io::Folder::Entry>> entries = folder.list();
  if (!entries) return entries.error();
  FolderScan scan;
  for (const auto& [file, size] : *entries) {
    const std::optional<SegmentFile> segment = SegmentFile::parse(file);
    const std::optional<JournalFile> journal = JournalFile::parse(file);
    if (file.ends_with(kStartSuffix)) {
      if (const auto start = SegmentFile::parse(file.substr(0, file.size() - kStartSuffix.size())))
        scan.starts[start->log].insert(start->position);
    }
    if (!file.ends_with(".log")) continue;
    Result<std::string> bytes = read_bytes(folder, file, 0, sizeof(Preamble));
    if (!bytes) return bytes.error();
    FileHead head{size};
    head.integrity = read_preamble(*bytes, head.preamble);
    if (head.integrity == Integrity::newer_format) {
      return Error{fmt::format(
          "{} has format version {}, and this program reads up to {}: use a newer Switchyard",
          folder.path_of(file), head.preamble.version, kFormatVersion)};
    }
    if (segment) scan.logs[segment->log][segment->position] = head;
    if (!journal) continue;
    FolderScan::Journals& journals = scan.runs[journal->run][journal->shard];
    journals.emplace_back(*journal, head);
    // One whose cycle is unknown may be the last.
    std::sort(journals.begin(), journals.end(), [](const auto& one, const auto& other) {
      const auto rank = [](const FileHead& each) {
        return each.integrity == Integrity::intact ? each.preamble.cycle : UINT32_MAX;
      };
      return rank(one.second) > rank(other.second);
    });
  }
  return scan;
}

Result<> read_last_run(io::Folder& folder, const FolderScan& scan,
                       const std::function<void(JournalContents)>& visit) {
  // The first shard's journal is written last, so a run without it never began. But if no run has,
  // one that knows of logs has lost that journal.
  for (const bool has_any_begun : {true, false}) {
    for (auto run = scan.runs.end(); run != scan.runs.begin();) {
      --run;
      bool is_chosen = false;
      std::set<std::uint32_t> whole;
      for (const auto& [shard, journals] : run->second) {
        if (has_any_begun && !is_chosen && shard != 0) break;
        Result<JournalContents> journal = read_journals(folder, journals);
        if (!journal) return journal.error();
        apply_start_files(scan, *journal);
        if (journal->frames != 0) whole.insert(shard);
        is_chosen |= has_any_begun ? journal->frames != 0 : !journal->logs.empty();
        // The missing journal comes first, so that recovery fails before it changes a file.
        if (is_chosen && whole.insert(0).second) visit(missing_journal(run->first, 0));
        if (is_chosen && journal->frames != 0) visit(std::move(*journal));
      }
      if (!is_chosen) continue;
      for (std::uint32_t shard = 1; shard < shards_of(run->second); ++shard) {
        if (!whole.contains(shard)) visit(missing_journal(run->first, shard));
      }
      return {};
    }
  }
  return {};
}

}  // namespace switchyard::log
