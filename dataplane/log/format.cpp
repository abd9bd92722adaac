#include "dataplane/log/format.h"

#include <fmt/format.h>

#include <array>
#include <charconv>

#include "dataplane/base/hash.h"

namespace switchyard::log {
namespace {

constexpr std::array<Bytes, 8> kKindWords = {"",     "state",      "backlog",  "stream",
                                             "dead", "quarantine", "sessions", "links"};
constexpr std::uint32_t kLastVersionEver = 255;  // So that most damage cannot pass for a version.
constexpr std::size_t kChecksumSize = sizeof(std::uint64_t);

// Takes a dash and a number. What else is wrong shows when the name is written again.
template <typename Number>
void take_number(Bytes& text, Number& number) {
  if (text.empty()) return;
  const char* const end = text.data() + text.size();
  text = {std::from_chars(text.data() + 1, end, number).ptr, end};
}

std::uint64_t checksum_of(const Preamble& preamble) {
  return hash_of(bytes_of(preamble).substr(0, sizeof preamble - kChecksumSize), 0);
}

}  // namespace

std::optional<SegmentFile> SegmentFile::parse(Bytes file) {
  for (std::uint32_t kind = 1; kind < kKindWords.size(); ++kind) {
    if (!file.starts_with(kKindWords[kind])) continue;
    SegmentFile parsed{{.kind = Kind{kind}}};
    Bytes rest = file.substr(kKindWords[kind].size());
    take_number(rest, parsed.log.id);
    take_number(rest, parsed.log.part);
    take_number(rest, parsed.position);
    if (parsed.text() == file && parsed.position < kFurthestPosition) return parsed;
  }
  return {};
}

std::string SegmentFile::text() const {
  return fmt::format("{}-{}-{}-{:020}.log", kKindWords[static_cast<std::size_t>(log.kind)], log.id,
                     log.part, position);
}

std::optional<JournalFile> JournalFile::parse(Bytes file) {
  JournalFile parsed;
  Bytes rest = file.substr(std::min(file.find('-'), file.size()));
  take_number(rest, parsed.run);
  take_number(rest, parsed.shard);
  take_number(rest, parsed.side);
  return parsed.text() == file ? std::optional(parsed) : std::nullopt;
}

std::string JournalFile::text() const {
  return fmt::format("journal-{}-{}-{}.log", run, shard, side);
}

Preamble make_preamble(std::uint32_t cycle, std::uint64_t first_offset, WallTime time_before) {
  Preamble preamble{{}, kFormatVersion, cycle, first_offset, time_before, 0};
  put(preamble.magic, Preamble::kMagic);
  preamble.checksum = checksum_of(preamble);
  return preamble;
}

Integrity read_preamble(Bytes bytes, Preamble& preamble) {
  preamble = {};
  put(reinterpret_cast<char*>(&preamble), bytes.substr(0, sizeof preamble));
  if (bytes.starts_with(Preamble::kMagic) && preamble.version > kFormatVersion &&
      preamble.version <= kLastVersionEver) {
    // A flipped bit in the version leaves the checksum of one of ours.
    Preamble ours = preamble;
    for (ours.version = kFirstFormatVersion; ours.version <= kFormatVersion; ++ours.version) {
      if (checksum_of(ours) == ours.checksum) return Integrity::damaged;
    }
    return Integrity::newer_format;
  }
  if (bytes.size() < sizeof preamble) return Integrity::cut_short;
  const bool fits = bytes.starts_with(Preamble::kMagic) &&
                    preamble.version >= kFirstFormatVersion && preamble.version <= kFormatVersion &&
                    checksum_of(preamble) == preamble.checksum;
  return fits ? Integrity::intact : Integrity::damaged;
}

void seal_frame(char* frame, std::uint64_t position) {
  put(frame + kChecksumSize, bytes_of(FrameHeader::kMagic));
  const std::size_t size = sizeof(FrameHeader) + load<FrameHeader>(frame).size;
  put(frame, bytes_of(hash_of({frame + kChecksumSize, size - kChecksumSize}, position)));
}

Integrity read_frame(Bytes bytes, std::uint64_t position, Frame& frame) {
  frame = {.position = position};
  if (bytes.size() < sizeof frame.header) return Integrity::cut_short;
  frame.header = load<FrameHeader>(bytes.data());
  if (frame.header.magic != FrameHeader::kMagic) return Integrity::damaged;
  if (frame.header.size > bytes.size() - sizeof frame.header) return Integrity::cut_short;
  frame.body = bytes.substr(sizeof frame.header, frame.header.size);
  const Bytes covered = bytes.substr(kChecksumSize, frame.size() - kChecksumSize);
  return hash_of(covered, position) == frame.header.checksum ? Integrity::intact
                                                             : Integrity::damaged;
}

}  // namespace switchyard::log
