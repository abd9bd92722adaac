#include "dataplane/log/repair.h"

#include <fmt/format.h>

#include <algorithm>

#include "dataplane/base/hash.h"
#include "dataplane/log/folder_ops.h"
#include "dataplane/log/recovery.h"

namespace switchyard::log {
namespace {

constexpr std::size_t kRepairBlock = kMiB;

class Repair {
 public:
  Repair(io::Folder& folder, const Inspection& inspection)
      : folder_(folder), inspection_(inspection), ops_(folder) {}

  Result<std::vector<std::string>> run() {
    std::vector<const JournalChunk*> chunks;
    for (const RepairPlan& log : inspection_.logs) {
      for (const JournalChunk& chunk : log.chunks) chunks.push_back(&chunk);
    }
    replay(ops_, std::move(chunks));
    if (const std::optional<Error>& error = ops_.lack_of_room()) return *error;
    if (Result<> listed = list(); !listed) return listed.error();
    for (const Finding& finding : inspection_.findings) save(finding);
    ops_.sync_names();

    Recovered recovered{.run = inspection_.last_run + 1};
    for (const RepairPlan& log : inspection_.logs) {
      repair_log(log);
      recovered.logs.emplace(log.extent.name, log.extent);
    }
    // What `repair_log` has left in the list belongs to no log.
    for (const auto& [file, size] : sizes_) {
      if (SegmentFile::parse(file)) ops_.remove(file);
      if (JournalFile::parse(file)) recovered.old_journals.push_back(file);
    }
    ops_.sync_names();
    if (ops_.error()) return *ops_.error();
    auto begun = begin_run(folder_, std::move(recovered), 1, [](const Name&) { return 0; });
    if (!begun) return begun.error();
    if (const auto& pending = begun->front().pending_recovery) return pending->cause;
    return std::vector(saved_.begin(), saved_.end());
  }

 private:
  Result<> list() {
    Result<std::vector<io::Folder::Entry>> entries = folder_.list();
    if (!entries) return entries.error();
    for (const auto& [file, size] : *entries) sizes_[file] = size;
    return {};
  }

  // A journal is saved whole. The hash in the name keeps a second try from writing over the
  // first's.
  void save(const Finding& finding) {
    const std::string& file = finding.fault.file;
    if (finding.kind != Finding::Kind::damage || !sizes_.contains(file)) return;
    const bool is_journal = JournalFile::parse(file).has_value();
    const std::uint64_t from = is_journal ? 0 : finding.fault.offset;
    const std::uint64_t to =
        is_journal ? sizes_[file] : std::min(from + finding.size, sizes_[file]);
    if (from >= to || (is_journal && !saved_journals_.insert(file).second)) return;
    const auto for_each_block = [&](auto visit) {
      for (std::uint64_t at = from; at < to && !ops_.error(); at += kRepairBlock)
        visit(at - from, ops_.read(file, at, std::min(to - at, kRepairBlock)));
    };
    std::uint64_t hash = 0;
    for_each_block([&](std::uint64_t, Bytes block) { hash = hash_of(block, hash); });
    const std::string copy = fmt::format("{}.{}-{:016x}.damaged", file, from, hash);
    for_each_block([&](std::uint64_t offset, Bytes block) { ops_.write(copy, offset, block); });
    ops_.sync(copy);
    saved_.insert(copy);
  }

  void repair_log(const RepairPlan& log) {
    const Extent& extent = log.extent;
    auto gap = log.gaps.begin();
    auto preamble = log.bad_preambles.begin();
    for (std::size_t index = 0; index < extent.segments.size(); ++index) {
      const Point& begin = extent.segments[index];
      const std::uint64_t end = extent.end_of_segment(index).position;
      const std::string file = SegmentFile{extent.name, begin.position}.text();
      for (; preamble != log.bad_preambles.end() && *preamble == begin; ++preamble)
        ops_.write(file, 0, bytes_of(make_preamble(0, begin.offset, begin.time)));
      for (; gap != log.gaps.end() && gap->from.position < end; ++gap)
        fill(file, begin.position, *gap);
      if (sizes_[file] > end - begin.position) ops_.truncate(file, end - begin.position);
      ops_.sync(file);
      sizes_.erase(file);
    }
  }

  void fill(const std::string& file, std::uint64_t segment, const Finding::Loss& gap) {
    std::string block;
    for (Point at = gap.from; at.position < gap.to.position && !ops_.error();) {
      const std::uint64_t left = gap.to.position - at.position;
      constexpr std::uint64_t kLast = sizeof(FrameHeader);
      const std::uint64_t size = left < 2 * kLast               ? left
                                 : left < kGapBytes + 2 * kLast ? left - kLast
                                                                : kGapBytes;
      const FrameHeader header{
          .flags = at == gap.from ? FrameHeader::kGap
                                  : std::uint16_t{FrameHeader::kGap | FrameHeader::kGapGoesOn},
          .size = static_cast<std::uint32_t>(size - sizeof(FrameHeader)),
          .count = static_cast<std::uint32_t>(
              std::min<std::uint64_t>(gap.to.offset - at.offset, UINT32_MAX)),
          .offset = at.offset,
          .time = at.time};
      block.append(bytes_of(header)).append(header.size, '\0');
      seal_frame(&block[block.size() - size], at.position);
      at.position += size;
      at.offset += header.count;
      if (block.size() >= kRepairBlock || size == left) {
        ops_.write(file, at.position - block.size() - segment, block);
        block.clear();
      }
    }
  }

  io::Folder& folder_;
  const Inspection& inspection_;
  FolderOps ops_;
  std::map<std::string, std::uint64_t> sizes_;
  std::set<std::string> saved_journals_;
  std::set<std::string> saved_;
};

}  // namespace

Result<std::vector<std::string>> repair(io::Folder& folder, const Inspection& inspection) {
  return Repair(folder, inspection).run();
}

}  // namespace switchyard::log
