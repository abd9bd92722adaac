#include "dataplane/log/inspection.h"

#include <algorithm>

#include "dataplane/log/inspection_walk.h"

namespace switchyard::log {

bool Inspection::has_damage() const {
  return std::ranges::count(findings, Finding::Kind::damage, &Finding::kind) != 0;
}

Result<Inspection> inspect(io::Folder& folder, const Inspector& inspector) {
  Result<FolderScan> scan = scan_folder(folder);
  if (!scan) return scan.error();
  Inspection inspection;
  for (const auto& [run, shards] : scan->runs) {
    inspection.last_run = run;
    for (const auto& [shard, journals] : shards) {
      inspection.files += journals.size();
      for (const auto& [file, head] : journals) inspection.bytes += head.size;
    }
  }
  std::vector<JournalContents> contents;
  const Result<> read = read_last_run(folder, *scan, [&](JournalContents journal) {
    for (const FileFault& fault : journal.damage)
      inspection.findings.push_back({Finding::Kind::damage, fault});
    for (const FileFault& fault : journal.torn)
      inspection.findings.push_back({Finding::Kind::torn_tail, fault});
    inspection.frames += journal.frames;
    contents.push_back(std::move(journal));
  });
  if (!read) return read.error();

  std::uint64_t done = inspection.bytes;
  std::map<Name, const JournaledLog*> logs;
  for (const auto& [name, heads] : scan->logs) {
    logs[name] = nullptr;
    inspection.files += heads.size();
    for (const auto& [position, head] : heads) inspection.bytes += head.size;
  }
  bool are_journals_whole = !inspection.has_damage();
  for (const JournalContents& journal : contents) {
    for (const auto& [name, journaled] : journal.logs) {
      if (std::exchange(logs[name], &journaled) == nullptr) continue;
      are_journals_whole = false;
      inspection.findings.push_back(
          {Finding::Kind::damage, {SegmentFile{name}.text(), 0, "two shards' journals claim it"}});
    }
  }

  const JournaledLog unmentioned;
  for (const auto& [name, journaled] : logs) {
    if (journaled != nullptr && journaled->is_dropped) continue;
    LogWalk walk(folder, name, journaled != nullptr ? *journaled : unmentioned, scan->logs[name],
                 inspection);
    const Result<> walked = walk.run(are_journals_whole, [&, &name = name](const Frame& frame) {
      done = std::min(done + frame.size(), inspection.bytes);
      if (inspector.progress) inspector.progress(done, inspection.bytes);
      return inspector.check && !frame.is_gap() ? inspector.check(name, frame) : nullptr;
    });
    if (!walked) return walked.error();
  }
  return inspection;
}

}  // namespace switchyard::log
