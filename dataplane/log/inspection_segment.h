// One segment as a start would find it: its file, under what the journal holds for it. It keeps
// only a window of that in memory, and blocks.
#pragma once

#include "dataplane/log/survey.h"

namespace switchyard::log {

class SegmentView {
 public:
  SegmentView(io::Folder& folder, SegmentFile file) : folder_(folder), file_(file) {}

  void set_file_size(std::uint64_t size);
  void add(const Testimony::Piece& piece);

  std::string file() const { return file_.text(); }
  bool has_file() const { return has_file_; }
  // These are all positions in the log.
  std::uint64_t begin() const { return file_.position; }
  std::uint64_t end() const { return begin() + size_; }

  Soundness preamble(Preamble& preamble);
  // Only one that ends by `limit`. It is valid until the next call.
  Soundness frame(std::uint64_t position, std::uint64_t limit, Frame& frame);
  // The first sound frame from `position` on.
  bool find(std::uint64_t position, std::uint64_t limit, Frame& found);
  void forget_window() { std::string().swap(window_); }

  // After an error, the file reads as zeros.
  const std::optional<Error>& error() const { return error_; }

 private:
  Bytes bytes(std::uint64_t position, std::uint64_t size);

  io::Folder& folder_;
  SegmentFile file_;
  bool has_file_ = false;
  std::uint64_t size_ = 0;
  std::vector<Testimony::Piece> pieces_;
  std::uint64_t window_begin_ = 0;
  std::string window_;
  std::optional<Error> error_;
};

}  // namespace switchyard::log
