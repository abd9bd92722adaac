#include "dataplane/log/folder_ops.h"

#include <algorithm>

namespace switchyard::log {
namespace {

auto cycle_holding(const JournalChunk& chunk) { return std::pair(chunk.journal.shard, ~chunk.age); }

// Of chunks that lie close together in one journal, those that lie end to end in their log are
// written together.
void replay_window(FolderOps& ops, std::span<const JournalChunk*> chunks, Shortfalls& shortfalls) {
  const std::uint64_t from = chunks.front()->offset;
  const std::uint64_t size = chunks.back()->offset + chunks.back()->where.size - from;
  const std::string journal = chunks.front()->journal.text();
  const std::string window = ops.read(journal, from, size);
  if (window.size() != size) return ops.fail({journal, from, "the file is cut short"});

  std::stable_sort(chunks.begin(), chunks.end(),
                   [](const JournalChunk* one, const JournalChunk* other) {
                     return one->where.log < other->where.log;
                   });
  entry::Append joined{};
  std::string bytes;
  const auto write = [&] {
    if (bytes.empty()) return;
    if (!ops.write_if_room(SegmentFile{joined.log, joined.segment}.text(),
                           joined.position - joined.segment, bytes))
      shortfalls.emplace(joined.log, joined.position);
    bytes.clear();
  };
  for (const JournalChunk* chunk : chunks) {
    const entry::Append& where = chunk->where;
    if (where.log != joined.log || where.segment != joined.segment ||
        where.position != joined.position + bytes.size()) {
      write();
    }
    if (bytes.empty()) joined = where;
    bytes.append(window, chunk->offset - from, where.size);
  }
  write();
}

}  // namespace

Shortfalls replay(FolderOps& ops, std::vector<const JournalChunk*> chunks) {
  Shortfalls shortfalls;
  std::sort(chunks.begin(), chunks.end(), [](const JournalChunk* one, const JournalChunk* other) {
    return std::pair(cycle_holding(*one), one->offset) <
           std::pair(cycle_holding(*other), other->offset);
  });
  for (auto first = chunks.begin(); first != chunks.end() && !ops.error();) {
    const auto end = std::find_if(std::next(first), chunks.end(), [&](const JournalChunk* chunk) {
      return cycle_holding(*chunk) != cycle_holding(**first) ||
             chunk->offset + chunk->where.size > (*first)->offset + kWindowBytes;
    });
    replay_window(ops, {first, end}, shortfalls);
    first = end;
  }
  return shortfalls;
}

}  // namespace switchyard::log
