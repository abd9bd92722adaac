#include "control/links/spool/spool.h"

namespace switchyard::links {

void Spool::set_totals(std::uint64_t messages, std::uint64_t bytes) {
  // After damage the size is a guess, until the spool is next empty.
  if (messages == 0) bytes = 0;
  shared_.spooled_bytes += bytes - stats_.bytes;
  stats_.messages = messages;
  stats_.bytes = bytes;
  has_changed_ = true;
}

void Spool::mark_settled(NumberRange range) {
  settled_.add(range);
  newly_settled_.add(range);
  has_changed_ = true;
}

void Spool::skip_to(Number last) {
  if (last <= stats_.last) return;
  mark_settled({stats_.last + 1, last});
  stats_.last = last;
}

SpooledMessage Spool::append(WallTime taken, Bytes envelope) {
  const SpooledMessage message{++stats_.last, taken, envelope};
  if (growing_ == nullptr || growing_->body->size() >= shared_.tuning.chunk_bytes) {
    growing_ = &chunks_[message.number];
    growing_->body = empty_chunk(endpoint_, message.number);
    shared_.commit.add_chunk(growing_->body);
  }
  growing_->last = message.number;
  message.append_to(*growing_->body);
  set_totals(stats_.messages + 1, stats_.bytes + envelope.size());
  return message;
}

void Spool::release(Number number) {
  released_.add({number, number});
  newly_released_.add({number, number});
  has_changed_ = true;
}

void Spool::settle(Number number, std::size_t size) {
  if (settled_.contains(number)) return;
  mark_settled({number, number});
  set_totals(stats_.messages - 1, stats_.bytes - std::min<std::uint64_t>(size, stats_.bytes));
}

Spool::Chunks::iterator Spool::chunk_reaching(Number number) {
  const auto after = chunks_.upper_bound(number);
  const bool is_within = after != chunks_.begin() && std::prev(after)->second.last >= number;
  return is_within ? std::prev(after) : after;
}

bool Spool::scan(Number after, const std::function<bool(const SpooledMessage&)>& visit) {
  for (Number next = settled_.first_missing(after + 1); next <= stats_.last;) {
    const auto& [first, chunk] = *chunk_reaching(next);
    if (chunk.body == nullptr) {
      wanted_ = first;
      return false;
    }
    for (Bytes rest = Bytes(*chunk.body).substr(ChunkHead::kEnd); !rest.empty();) {
      SpooledMessage message = SpooledMessage::take_from(rest);
      if (message.number < next) continue;
      message.is_released = released_.contains(message.number);
      if (!visit(message)) return false;
      next = settled_.first_missing(message.number + 1);
    }
    next = settled_.first_missing(std::max(next, chunk.last + 1));
  }
  return true;
}

Spool::Chunks::iterator Spool::erase(Chunks::iterator chunk) {
  const std::uint64_t size = chunk->second.place.value_or(ChunkPlace()).size;
  stored_bytes_ -= size;
  shared_.freed_bytes += size;
  return chunks_.erase(chunk);
}

Spool::Chunk& Spool::replace(NumberRange range) {
  auto old = chunk_reaching(range.first);
  while (old != chunks_.end() && old->first <= range.last) old = erase(old);
  return chunks_[range.first] = {range.last};
}

void Spool::write_ranges(StoreRecord::Type type, const NumberSet& numbers) {
  for (const auto& [first, last] : numbers.ranges())
    shared_.commit.add({type, endpoint_, first, last});
}

void Spool::write_totals() {
  shared_.commit.add({StoreRecord::Type::totals, endpoint_, stats_.messages, stats_.bytes});
}

void Spool::end_turn() {
  if (!std::exchange(has_changed_, false)) return;
  growing_ = nullptr;
  write_ranges(StoreRecord::Type::released, newly_released_);
  write_ranges(StoreRecord::Type::settled, newly_settled_);
  write_totals();
  for (const NumberRange& range : newly_settled_.ranges()) {
    for (auto chunk = chunk_reaching(range.first);
         chunk != chunks_.end() && chunk->first <= range.last;)
      chunk = settled_.covers({chunk->first, chunk->second.last}) ? erase(chunk) : std::next(chunk);
  }
  released_.forget_within(settled_);
  newly_released_.clear();
  newly_settled_.clear();
}

void Spool::note_written(const ChunkHead& head, const LinkLogWrite::Frame& frame) {
  const auto chunk = chunks_.find(head.range.first);
  if (chunk == chunks_.end() || chunk->second.body != frame.body) return;
  chunk->second.place = {frame.at.position, frame.at.offset, frame.body->size()};
  stored_bytes_ += frame.body->size();
  shared_.loaded_bytes += frame.body->size();
}

void Spool::note_read(const ChunkHead& head, const log::Frame& frame) {
  const auto found = chunks_.find(head.range.first);
  if (found == chunks_.end()) return;
  Chunk& chunk = found->second;
  if (!chunk.place || chunk.place->offset != frame.header.offset) return;
  if (found->first == reading_) reading_ = 0;
  if (chunk.body != nullptr) return;
  chunk.body = std::make_shared<std::string>(frame.body);
  shared_.loaded_bytes += frame.body.size();
}

void Spool::note_found(NumberRange range, const ChunkPlace& place) {
  replace(range).place = place;
  stored_bytes_ += place.size;
}

void Spool::replay(const StoreRecord& record) {
  using Type = StoreRecord::Type;
  const NumberRange range{record.first, record.second};
  if (record.type == Type::totals) return set_totals(record.first, record.second);
  if (range.first > range.last || range.last >= log::kFurthestPosition ||
      (record.type == Type::chunk && record.value.size() != sizeof(ChunkPlace)))
    throw SpoolFailure("a record of the links' log is malformed");
  if (record.type == Type::chunk) return note_found(range, load<ChunkPlace>(record.value.data()));
  (record.type == Type::settled ? settled_ : released_).add(range);
}

// Numbers that no chunk holds were in frames that a repair has replaced.
void Spool::end_replay() {
  std::uint64_t messages = 0;
  for (auto chunk = chunks_.begin(); chunk != chunks_.end();) {
    const NumberRange range{chunk->first, chunk->second.last};
    if (range.first > stats_.last + 1) settled_.add({stats_.last + 1, range.first - 1});
    stats_.last = range.last;
    const std::uint64_t waiting = settled_.count_missing(range);
    messages += waiting;
    chunk = waiting == 0 ? erase(chunk) : std::next(chunk);
  }
  if (!settled_.ranges().empty() && settled_.ranges().back().last > stats_.last) {
    const Number last = settled_.ranges().back().last;
    settled_.add({std::exchange(stats_.last, last) + 1, last});
  }
  released_.forget_within(settled_);
  lost_ = stats_.messages - std::min(stats_.messages, messages);
  const bool is_as_recorded = messages == stats_.messages;
  set_totals(messages, is_as_recorded ? stats_.bytes : stored_bytes_);
  has_changed_ = !is_as_recorded;
}

std::optional<log::Point> Spool::begin_read() {
  const auto chunk = chunks_.find(std::exchange(wanted_, 0));
  if (chunk == chunks_.end() || chunk->second.body != nullptr) return std::nullopt;
  const ChunkPlace place = chunk->second.place.value_or(ChunkPlace());
  reading_ = chunk->first;
  reading_offset_ = place.offset;
  return log::Point{place.position, place.offset};
}

// A chunk that the read has not brought was in a frame that a repair has replaced.
void Spool::end_read() {
  const auto chunk = chunks_.find(std::exchange(reading_, 0));
  if (chunk == chunks_.end()) return;
  const std::optional<ChunkPlace>& place = chunk->second.place;
  if (!place || place->offset != reading_offset_) return;
  const NumberRange range{chunk->first, chunk->second.last};
  const std::uint64_t count = settled_.count_missing(range);
  lost_ += count;
  mark_settled(range);
  set_totals(stats_.messages - count, stats_.bytes - std::min(place->size, stats_.bytes));
}

std::uint64_t Spool::loaded_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& [first, chunk] : chunks_) bytes += chunk.body ? chunk.body->size() : 0;
  return bytes;
}

void Spool::unload() {
  for (auto& [first, chunk] : chunks_) {
    if (chunk.place) chunk.body.reset();
  }
}

// A chunk that has no place yet is in this very commit.
std::size_t Spool::write_checkpoint() {
  write_ranges(StoreRecord::Type::released, released_);
  write_ranges(StoreRecord::Type::settled, settled_);
  write_totals();
  for (const auto& [first, chunk] : chunks_) {
    if (!chunk.place) continue;
    shared_.commit.add({.type = StoreRecord::Type::chunk,
                        .endpoint = endpoint_,
                        .first = first,
                        .second = chunk.last,
                        .value = bytes_of(*chunk.place)});
  }
  return (chunks_.size() + settled_.ranges().size()) * sizeof(StoreRecord);
}

Spool::Oldest Spool::oldest() const {
  Oldest found;
  for (const auto& [first, chunk] : chunks_) {
    if (chunk.place && chunk.place->position < found.position)
      found = {chunk.place->position, first};
  }
  return found;
}

bool Spool::is_small(const Chunk& chunk) const {
  return chunk.place && chunk.place->size < shared_.tuning.small_chunk_bytes();
}

void Spool::copy_forward(Number first) {
  copy_ = empty_chunk(endpoint_, first);
  copied_ = {first, first - 1};
}

// With that many chunks, two small ones must be neighbours.
void Spool::copy_forward_if_fragmented() {
  const StoreTuning& tuning = shared_.tuning;
  if (is_copying() ||
      chunks_.size() <= tuning.spare_chunks + 2 * stored_bytes_ / tuning.small_chunk_bytes())
    return;
  const auto pair = std::ranges::adjacent_find(chunks_, [&](const auto& one, const auto& next) {
    return is_small(one.second) && is_small(next.second);
  });
  if (pair != chunks_.end()) copy_forward(pair->first);
}

bool Spool::advance_copy() {
  if (!is_copying()) return false;
  for (auto next = chunks_.upper_bound(copied_.last); next != chunks_.end(); ++next) {
    const auto& [first, chunk] = *next;
    if (!chunk.place || (first != copied_.first &&
                         copy_->size() + chunk.place->size > 2 * shared_.tuning.chunk_bytes))
      break;
    if (chunk.body == nullptr) {
      if (wanted_ == 0) wanted_ = first;
      return false;
    }
    for (Bytes rest = Bytes(*chunk.body).substr(ChunkHead::kEnd); !rest.empty();) {
      const SpooledMessage message = SpooledMessage::take_from(rest);
      if (!settled_.contains(message.number)) message.append_to(*copy_);
    }
    copied_.last = chunk.last;
  }
  const std::shared_ptr<std::string> body = std::exchange(copy_, nullptr);
  if (copied_.last < copied_.first || settled_.covers(copied_)) return true;
  put(&(*body)[sizeof(LinkFrameHead)], bytes_of(ChunkHead{endpoint_, copied_}));
  replace(copied_).body = body;
  shared_.commit.add_chunk(body);
  return true;
}

}  // namespace switchyard::links
