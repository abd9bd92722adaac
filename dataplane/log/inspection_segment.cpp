#include "dataplane/log/inspection_segment.h"

#include <algorithm>
#include <cstddef>

namespace switchyard::log {
namespace {

constexpr std::uint64_t kWindowBytes = 4 * kMiB;
constexpr std::uint64_t kSearchBytes = 4 * kKiB;

}  // namespace

void SegmentView::set_file_size(std::uint64_t size) {
  has_file_ = true;
  size_ = std::max(size_, size);
}

void SegmentView::add(const Testimony::Piece& piece) {
  pieces_.push_back(piece);
  size_ = std::max(size_, piece.where.position + piece.where.size - begin());
}

Bytes SegmentView::bytes(std::uint64_t position, std::uint64_t size) {
  if (position >= end()) return {};
  size = std::min(size, end() - position);
  if (position < window_begin_ || position + size > window_begin_ + window_.size()) {
    window_begin_ = position;
    window_.assign(std::min(std::max(size, kWindowBytes), end() - position), '\0');
    std::span<char> into = window_;
    if (const int error = has_file_ && !error_ ? folder_.read(file(), position - begin(), into) : 0)
      error_ = system_error("cannot read " + folder_.path_of(file()), error);
    for (const auto& [where, held] : pieces_) {
      const std::uint64_t from = std::max(where.position, position);
      const std::uint64_t to = std::min(where.position + where.size, position + window_.size());
      if (from < to) put(&window_[from - position], held.substr(from - where.position, to - from));
    }
  }
  return Bytes(window_).substr(position - window_begin_, size);
}

Soundness SegmentView::preamble(Preamble& preamble) {
  return read_preamble(bytes(begin(), sizeof preamble), preamble);
}

Soundness SegmentView::frame(std::uint64_t position, std::uint64_t limit, Frame& frame) {
  const std::uint64_t room = std::max(std::min(limit, end()), position) - position;
  const Soundness found =
      read_frame(bytes(position, std::min(room, sizeof frame.header)), position, frame);
  const std::uint64_t size = sizeof frame.header + frame.header.size;
  if (found != Soundness::cut_short || size > room) return found;
  return read_frame(bytes(position, size), position, frame);
}

bool SegmentView::find(std::uint64_t position, std::uint64_t limit, Frame& found) {
  const Bytes magic = bytes_of(FrameHeader::kMagic);
  while (position + sizeof(FrameHeader) <= std::min(limit, end()) && !error_) {
    const Bytes block = bytes(position + offsetof(FrameHeader, magic), kSearchBytes);
    const std::size_t skip = block.find(magic);
    if (skip == Bytes::npos) {
      position += block.size() - 1;
      continue;
    }
    if (frame(position + skip, limit, found) == Soundness::sound) return true;
    position += skip + 1;
  }
  return false;
}

}  // namespace switchyard::log
