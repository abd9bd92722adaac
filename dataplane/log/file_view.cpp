#include "dataplane/log/file_view.h"

#include <algorithm>
#include <cstddef>

namespace switchyard::log {
namespace {

constexpr std::uint64_t kSearchBytes = 4 * kKiB;

}  // namespace

void FileView::set_file_size(std::uint64_t size) {
  has_file_ = true;
  size_ = std::max(size_, size);
}

void FileView::add(const JournalChunk& chunk) {
  chunks_.push_back(chunk);
  size_ = std::max(size_, chunk.end() - begin());
}

void FileView::read(const std::string& file, std::uint64_t offset, std::span<char> into) {
  if (const int error = error_ ? 0 : folder_.read(file, offset, into))
    error_ = system_error("cannot read " + folder_.path_of(file), error);
}

Bytes FileView::bytes(std::uint64_t position, std::uint64_t size) {
  if (position >= end()) return {};
  size = std::min(size, end() - position);
  if (position < window_begin_ || position + size > window_begin_ + window_.size()) {
    window_begin_ = position;
    window_.assign(std::min(std::max(size, kWindowBytes), end() - position), '\0');
    if (has_file_) read(file_, position - begin(), window_);
    for (const JournalChunk& chunk : chunks_) {
      const std::uint64_t from = std::max(chunk.where.position, position);
      const std::uint64_t to = std::min(chunk.end(), position + window_.size());
      if (from >= to) continue;
      read(chunk.journal.text(), chunk.offset + from - chunk.where.position,
           {&window_[from - position], to - from});
    }
  }
  return Bytes(window_).substr(position - window_begin_, size);
}

Integrity FileView::preamble(Preamble& preamble) {
  return read_preamble(bytes(begin(), sizeof preamble), preamble);
}

Integrity FileView::frame(std::uint64_t position, std::uint64_t limit, Frame& frame) {
  const std::uint64_t room = std::max(std::min(limit, end()), position) - position;
  const Integrity found =
      read_frame(bytes(position, std::min(room, sizeof frame.header)), position, frame);
  const std::uint64_t size = sizeof frame.header + frame.header.size;
  if (found != Integrity::cut_short || size > room) return found;
  return read_frame(bytes(position, size), position, frame);
}

bool FileView::find(std::uint64_t position, std::uint64_t limit, Frame& found,
                    std::optional<std::uint32_t> epoch) {
  const Bytes magic = bytes_of(FrameHeader::kMagic);
  while (position + sizeof(FrameHeader) <= std::min(limit, end()) && !error_) {
    const Bytes block = bytes(position + offsetof(FrameHeader, magic), kSearchBytes);
    const std::size_t skip = block.find(magic);
    if (skip == Bytes::npos) {
      position += block.size() - 1;
      continue;
    }
    // The header alone rules out a frame of another epoch.
    read_frame(bytes(position + skip, sizeof found.header), position + skip, found);
    if (found.header.epoch == epoch.value_or(found.header.epoch) &&
        frame(position + skip, limit, found) == Integrity::intact)
      return true;
    position += skip + 1;
  }
  return false;
}

}  // namespace switchyard::log
