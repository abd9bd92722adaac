// Which files a log folder has, and what its journals say. It changes nothing, and blocks.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "dataplane/log/file_view.h"

namespace switchyard::log {

// An empty file, named as a segment with this added, says that its log now begins at that segment.
// It stands in for a mark that a full disk had no room for.
inline constexpr Bytes kStartSuffix = ".start";
inline std::string start_file_of(const SegmentFile& first) {
  return first.text().append(kStartSuffix);
}

struct FileHead {
  std::uint64_t size = 0;
  Integrity integrity = Integrity::cut_short;  // Of the preamble.
  Preamble preamble{};
};

using SegmentHeads = std::map<std::uint64_t, FileHead>;  // By position.

struct FolderScan {
  using Journals =
      std::vector<std::pair<JournalFile, FileHead>>;  // A shard's, the last cycle first.

  std::map<Name, SegmentHeads> logs;
  std::map<Name, std::set<std::uint64_t>> starts;  // The positions that such files give.
  std::map<std::uint32_t, std::map<std::uint32_t, Journals>> runs;  // By run, and then by shard.
};

// A file in a newer format is an error. Files of other names are passed over.
Result<FolderScan> scan_folder(io::Folder& folder);

// `size` bytes, or fewer at the end of the file.
Result<std::string> read_bytes(io::Folder& folder, const std::string& file, std::uint64_t offset,
                               std::uint64_t size);

// What one shard's journals say of one log.
struct JournaledLog {
  std::optional<entry::Mark> mark;  // The last.
  bool is_dropped = false;
  bool is_cut = false;               // So the chunks of earlier cycles no longer hold.
  std::vector<JournalChunk> chunks;  // In order, and none is empty.
};

struct JournalContents {
  std::map<Name, JournaledLog> logs;
  std::size_t frames = 0;
  std::vector<FileFault> torn;    // Where a commit was cut off before it was acknowledged.
  std::vector<FileFault> damage;  // Where one is missing, though a later one is there.
};

// Gives each shard's part of the last run to have begun: the cycles that are still needed. It reads
// on past damage, and a journal that is missing is damage too.
Result<> read_last_run(io::Folder& folder, const FolderScan& scan,
                       const std::function<void(JournalContents)>& visit);

}  // namespace switchyard::log
