#include "dataplane/tcp/reassembly.h"

#include <algorithm>

namespace switchyard::tcp {

Reassembly::~Reassembly() {
  while (!empty()) remove_first();
}

bool Reassembly::add(Sequence sequence, Bytes bytes) {
  const Range whole{sequence, sequence + static_cast<std::uint32_t>(bytes.size())};
  Range gap = held_.first_gap(whole);
  for (; !gap.empty() && pieces_ < kMostPieces && held_.add(gap); gap = held_.first_gap(whole))
    insert(gap, bytes.data() + (gap.begin - sequence));
  note_recent(sequence);
  return gap.empty();
}

void Reassembly::insert(Range range, const char* bytes) {
  Piece** place = last_ != nullptr && last_->range.begin < range.begin ? &last_->next : &first_;
  while (*place != nullptr && (*place)->range.begin < range.begin) place = &(*place)->next;
  char* const block = pool_.take(sizeof(Piece) + range.size());
  put(block + sizeof(Piece), {bytes, range.size()});
  *place = new (block) Piece{*place, range};
  if ((*place)->next == nullptr) last_ = *place;
  ++pieces_;
}

void Reassembly::remove_first() {
  Piece* const piece = std::exchange(first_, first_->next);
  if (first_ == nullptr) last_ = nullptr;
  pool_.give_back(piece, sizeof(Piece) + piece->range.size());
  --pieces_;
}

Sequence Reassembly::take(Sequence next, Buffer& to) {
  for (; !empty() && first_->range.begin <= next; remove_first()) {
    if (first_->range.end <= next) continue;
    to.append(first_->bytes().substr(next - first_->range.begin));
    next = first_->range.end;
  }
  held_.remove_below(next);
  return next;
}

void Reassembly::note_recent(Sequence sequence) {
  const Range* const range = held_.find(sequence);
  if (range == nullptr) return;
  const auto earlier = recent_;
  const std::size_t count = std::exchange(recent_count_, 1);
  recent_[0] = sequence;
  for (const Sequence each : std::span(earlier).first(count)) {
    const Range* const other = held_.find(each);
    if (other != nullptr && other != range && recent_count_ < recent_.size())
      recent_[recent_count_++] = each;
  }
}

void Reassembly::write_sacks(Segment& segment, std::size_t most) const {
  const auto offer = [&](const Range* range) {
    const std::span<const Range> given = segment.sacks();
    if (range != nullptr && given.size() < most &&
        std::find(given.begin(), given.end(), *range) == given.end()) {
      segment.sack_blocks[segment.sack_count++] = *range;
    }
  };
  for (const Sequence each : std::span(recent_).first(recent_count_)) offer(held_.find(each));
  for (const Range& range : held_.ranges()) offer(&range);
}

}  // namespace switchyard::tcp
