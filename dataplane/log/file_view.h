// A journal, or a segment under what the journals hold for it. It keeps only a window of that in
// memory, or one frame if that is larger. It blocks.
#pragma once

#include <vector>

#include "dataplane/io/disk.h"
#include "dataplane/log/fault.h"

namespace switchyard::log {

inline constexpr std::uint64_t kWindowBytes = kMiB;

// Where a journal holds some bytes of a log.
struct JournalChunk {
  entry::Append where;
  JournalFile journal;
  std::uint32_t age = 0;  // How many later cycles were read.
  std::uint64_t offset = 0;

  std::uint64_t end() const { return where.position + where.size; }
};

class FileView {
 public:
  FileView(io::Folder& folder, const SegmentFile& file)
      : folder_(folder), file_(file.text()), begin_(file.position) {}
  FileView(io::Folder& folder, const JournalFile& file) : folder_(folder), file_(file.text()) {}

  void set_file_size(std::uint64_t size);
  void add(const JournalChunk& chunk);

  const std::string& file() const { return file_; }
  bool has_file() const { return has_file_; }
  // These are all positions in the log, or offsets in the journal.
  std::uint64_t begin() const { return begin_; }
  std::uint64_t end() const { return begin_ + size_; }

  // Valid until the next call.
  Bytes bytes(std::uint64_t position, std::uint64_t size);
  Integrity preamble(Preamble& preamble);
  // Only one that ends by `limit`. It is valid until the next call.
  Integrity frame(std::uint64_t position, std::uint64_t limit, Frame& frame);
  // The first intact frame from `position` on, of that epoch if one is given.
  bool find(std::uint64_t position, std::uint64_t limit, Frame& found,
            std::optional<std::uint32_t> epoch = {});
  // As `log::take_frames`, to the end of the file.
  template <typename Visit>
  Integrity take_frames(Point& next, Frame& taken, Visit visit) {
    for (;;) {
      const Integrity found = frame(next.position, end(), taken);
      if (found != Integrity::intact) return found;
      if (taken.header.offset != next.offset) return Integrity::damaged;
      next = taken.end();
      visit();
    }
  }
  void forget_window() { std::string().swap(window_); }

  // After an error, the file reads as zeros.
  const std::optional<Error>& error() const { return error_; }

 private:
  void read(const std::string& file, std::uint64_t offset, std::span<char> into);

  io::Folder& folder_;
  std::string file_;
  std::uint64_t begin_ = 0;
  bool has_file_ = false;
  std::uint64_t size_ = 0;
  std::vector<JournalChunk> chunks_;
  std::uint64_t window_begin_ = 0;
  std::string window_;
  std::optional<Error> error_;
};

}  // namespace switchyard::log
