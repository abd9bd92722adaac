#include "dataplane/stream/cursor.h"

#include <fmt/format.h>

namespace switchyard::stream {
namespace {

// What follows a message's first byte.
constexpr std::uint8_t kHasFrame = 1;
constexpr std::uint8_t kHasFailures = 2;
constexpr std::uint8_t kHasChain = 4;
constexpr std::uint8_t kHasSameChain = 8;
constexpr std::uint8_t kIsSuspect = 16;
constexpr std::uint8_t kHasExcused = 32;

constexpr std::uint64_t SeekMark::*kSeekFields[] = {
    &SeekMark::read_until, &SeekMark::skipped_letters, &SeekMark::replayed_letters,
    &SeekMark::replayed_from};

class CursorWriter {
 public:
  void number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
    bytes += static_cast<char>(value);
  }
  void time(WallTime value) { number(value.time_since_epoch().count()); }
  void location(const LogLocation& value) {
    number(value.offset);
    number(value.frame_position + 1);
    if (value.has_frame()) number(value.offset - value.frame_offset);
  }
  void message(const Cursor::Message& value, const Cursor::Message* before) {
    const bool follows = before != nullptr && before->source == value.source &&
                         before->location.frame_position == value.location.frame_position &&
                         before->location.offset < value.location.offset &&
                         before->time == value.time;
    const bool has_same_chain = before != nullptr && before->chain == value.chain;
    const std::uint8_t chain = has_same_chain ? kHasSameChain : value.chain ? kHasChain : 0;
    number((follows ? 0 : kHasFrame) | (value.failures != 0 ? kHasFailures : 0) | chain |
           (value.is_suspect ? kIsSuspect : 0) | (value.excused != 0 ? kHasExcused : 0));
    if (follows) {
      number(value.location.offset - before->location.offset);
    } else {
      number(value.source);
      location(value.location);
      time(value.time);
    }
    if (value.failures != 0) {
      number(value.failures);
      number(static_cast<std::uint64_t>(value.last));
    }
    if (chain == kHasChain) bytes += bytes_of(*value.chain);
    if (value.excused != 0) number(value.excused);
  }

  std::string bytes;
};

class CursorReader {
 public:
  explicit CursorReader(Bytes bytes) : reader_(bytes) {}

  bool ok() const { return reader_.ok() && is_in_range_; }
  bool is_done() const { return ok() && reader_.empty(); }
  void require(bool condition) { is_in_range_ &= condition; }

  template <typename T = std::uint64_t>
  T number(std::uint64_t most = UINT64_MAX) {
    std::uint64_t value = 0;
    std::uint8_t byte = 0x80;
    for (unsigned shift = 0; byte >= 0x80 && shift < 64; shift += 7) {
      byte = reader_.u8();
      value |= std::uint64_t{byte & 0x7FU} << shift;
    }
    require(byte < 0x80 && value <= most);
    return static_cast<T>(ok() ? value : 0);
  }
  std::uint64_t chain() {
    const Bytes field = reader_.take(sizeof(std::uint64_t));
    return field.empty() ? 0 : load<std::uint64_t>(field.data());
  }
  WallTime time() { return WallTime(WallTime::duration(number<std::int64_t>())); }
  LogLocation location() {
    LogLocation value;
    value.offset = number();
    value.frame_position = number() - 1;
    if (value.has_frame()) value.frame_offset = value.offset - number(value.offset);
    return value;
  }
  Cursor::Message message(Cursor::Message value) {
    const auto flags = number<std::uint8_t>(2 * kHasExcused - 1);
    if ((flags & kHasFrame) != 0) {
      value.source = number<SourceId>(kDeadLetters);
      value.location = location();
      value.time = time();
    } else {
      value.location.offset += number();
    }
    const bool has_failures = (flags & kHasFailures) != 0;
    value.failures = has_failures ? number<std::uint32_t>(UINT32_MAX - 1) : 0;
    value.last = has_failures ? number<Outcome>(static_cast<std::uint64_t>(Outcome::too_large))
                              : Outcome::unsent;
    if ((flags & kHasSameChain) == 0) value.chain.reset();
    if ((flags & kHasChain) != 0) value.chain = chain();
    value.is_suspect = (flags & kIsSuspect) != 0;
    const std::uint32_t most_excused = std::min<std::uint32_t>(value.failures, UINT8_MAX);
    value.excused =
        (flags & kHasExcused) != 0 ? number<std::uint8_t>(most_excused) : std::uint8_t{0};
    return value;
  }

 private:
  mqtt::Reader reader_;
  bool is_in_range_ = true;
};

}  // namespace

std::string Cursor::encode() const {
  CursorWriter out;
  out.number(kVersion);
  out.location(dead_head);
  out.location(redriven);
  out.number(heads.size());
  for (const LogLocation& head : heads) out.location(head);
  out.number(parked.size());
  for (const auto& [chain, parking] : parked) {
    out.bytes += bytes_of(chain);
    out.number(parking.partition);
    out.location(parking.from);
    out.number(parking.count);
    out.time(parking.time);
    out.number(parking.has_lost ? 1 : 0);
  }
  out.number(unacknowledged.size());
  const Message* before = nullptr;
  for (const Message& message : unacknowledged)
    out.message(message, std::exchange(before, &message));
  out.number(purged.size());
  for (const auto& [first, end] : purged) {
    out.number(first);
    out.location(end);
  }
  out.number(seeks.size());
  for (const auto& [partition, mark] : seeks) {
    out.number(partition);
    for (const auto field : kSeekFields) out.number(mark.*field);
  }
  return std::move(out.bytes);
}

Result<Cursor> Cursor::decode(Bytes bytes) {
  CursorReader in(bytes);
  const std::uint64_t version = in.number();
  if (version > kVersion) {
    return Error{fmt::format("its place has format version {}, and this broker reads up to {}",
                             version, kVersion)};
  }
  Cursor cursor;
  cursor.dead_head = in.location();
  cursor.redriven = in.location();
  cursor.heads.resize(in.number(kMostPartitions));
  for (LogLocation& head : cursor.heads) head = in.location();
  for (std::uint64_t left = in.number(); left != 0 && in.ok(); --left) {
    Key& key = cursor.parked.emplace_back(Key{in.chain()});
    key.parking.partition = in.number<SourceId>(kMostPartitions);
    key.parking.from = in.location();
    key.parking.count = in.number();
    key.parking.time = in.time();
    key.parking.has_lost = in.number<bool>(1);
    in.require(key.parking.partition < cursor.heads.size());
  }
  Message message;
  for (std::uint64_t left = in.number(); left != 0 && in.ok(); --left) {
    message = cursor.unacknowledged.emplace_back(in.message(message));
    in.require(message.source < cursor.heads.size() || message.source == kDeadLetters);
  }
  // Version 1 ends here.
  for (std::uint64_t left = version > 1 ? in.number() : 0; left != 0 && in.ok(); --left) {
    const std::uint64_t earliest = cursor.purged.empty() ? 0 : cursor.purged.back().end.offset;
    const Purge& purge = cursor.purged.emplace_back(Purge{in.number(), in.location()});
    in.require(earliest <= purge.first && purge.first <= purge.end.offset &&
               purge.end.offset <= cursor.redriven.offset);
  }
  for (std::uint64_t left = version > 1 ? in.number() : 0; left != 0 && in.ok(); --left) {
    Seek& seek = cursor.seeks.emplace_back(Seek{in.number<SourceId>(kMostPartitions)});
    for (const auto field : kSeekFields) seek.mark.*field = in.number();
    in.require(seek.partition < cursor.heads.size());
  }
  if (!in.is_done()) return Error{"its stored place is malformed"};
  return cursor;
}

}  // namespace switchyard::stream
