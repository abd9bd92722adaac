#include "dataplane/stream/fetcher.h"

#include <algorithm>

#include "dataplane/base/hash.h"
#include "dataplane/stream/dead_letter_log.h"

namespace switchyard::stream {
namespace {

constexpr std::size_t kMostReads = 4;
constexpr std::size_t kWatchedReads = 8;  // All of a subscription's watches may bring as much.
constexpr Duration kPauseForDirectory = std::chrono::milliseconds(20);

}  // namespace

std::uint64_t chain_of_key(Bytes key) { return hash_of(key, 0); }

Fetcher::Fetcher(Context& context, Consumers& consumers, PendingSet& pending_set)
    : context_(context), consumers_(consumers), pending_set_(pending_set) {
  dead_.id = kDeadLetters;
  reconsider();
}

void Fetcher::reconsider() {
  const Offsets& start = context_.subscription->start;
  for (std::size_t id = partitions_.size(); id < context_.stream->partitions(); ++id) {
    FetchSource& added = partitions_.emplace_back();
    added.id = static_cast<SourceId>(id);
    added.head.offset = id < start.size() ? start[id] : 0;
  }
  count_growths_done();
}

void Fetcher::move_head(SourceId id, const LogLocation& head) {
  FetchSource& moved = source(id);
  moved.head = head;
  moved.head_time.reset();
  moved.first = moved.fetch = 0;
  moved.paused_until = {};
}

void Fetcher::seek(SourceId partition, std::uint64_t offset) {
  const PartitionGauge& gauge = *context_.stream->gauges[partition];
  const std::uint64_t first = gauge.first_offset.get();
  SeekMark& mark = partitions_[partition].seeks;
  mark.read_until = std::max(mark.read_until, partitions_[partition].head.offset);
  if (offset <= first) {
    mark.replayed_letters = redriven_.offset;
    mark.replayed_from = first;
  } else {
    mark.skipped_letters = redriven_.offset;
  }
  move_head(partition, {std::min(std::max(offset, first), gauge.next_offset.get())});
}

void Fetcher::redrive(const LogLocation& end) {
  redriven_ = end;
  dead_.end = end.offset;
  // A repair may have moved the end back.
  for (FetchSource& each : partitions_) each.seeks.limit_letters(end.offset);
  std::erase_if(purged_, [&](const Cursor::Purge& each) { return each.first >= end.offset; });
  if (!purged_.empty() && purged_.back().end.offset > end.offset) purged_.back().end = end;
  list(dead_);
}

bool Fetcher::pass_over(const Cursor::Purge& purge) {
  if (!purged_.empty() && purged_.back().end.offset == purge.first) {
    purged_.back().end = purge.end;
    return true;
  }
  if (purged_.size() >= context_.limits.purges) return false;
  purged_.push_back(purge);
  return true;
}

std::uint64_t Fetcher::purged_unread() const {
  std::uint64_t count = 0;
  for (const Cursor::Purge& each : purged_) count += each.end.offset - each.first;
  return count;
}

void Fetcher::skip_purged() {
  for (; !purged_.empty() && purged_.front().first <= dead_.head.offset;
       purged_.erase(purged_.begin())) {
    if (dead_.head.offset < purged_.front().end.offset)
      move_head(kDeadLetters, purged_.front().end);
    context_.has_changed = true;
  }
}

void Fetcher::count_growths_done() {
  const std::vector<Offsets>& growths = context_.stream->growths;
  growths_done_ = context_.ordering() == Ordering::none ? growths.size() : 0;
  if (growths_done_ < growths.size()) {
    Offsets floors;
    for (const FetchSource& each : partitions_) floors.push_back(each.head.offset);
    const auto lower = [&](SourceId id, const LogLocation& location) {
      if (id != kDeadLetters) floors[id] = std::min(floors[id], location.offset);
    };
    pending_set_.all().for_each([&](const Pending& each) { lower(each.source, each.location); });
    pending_set_.parked().for_each(
        [&](const Chain& each) { lower(each.parking->partition, each.parking->from); });
    const auto is_past = [&](const Offsets& growth) {
      return std::equal(growth.begin(), growth.end(), floors.begin(), std::less_equal<>());
    };
    while (growths_done_ < growths.size() && is_past(growths[growths_done_])) ++growths_done_;
  }
  list_all();
}

std::uint64_t Fetcher::limit_of(const FetchSource& source) const {
  if (source.id == kDeadLetters) return purged_.empty() ? redriven_.offset : purged_.front().first;
  if (growths_done_ == context_.stream->growths.size()) return UINT64_MAX;
  const Offsets& growth = context_.stream->growths[growths_done_];
  return source.id < growth.size() ? growth[source.id] : 0;
}

void Fetcher::list(FetchSource& source) {
  decltype(behind_)::remove(source);
  if (source.id == kDeadLetters) skip_purged();
  if (source.fetch != 0 || source.head.offset >= limit_of(source)) return;
  if (source.paused_until > context_.now) {
    next_listing_ = std::min(next_listing_, source.paused_until);
  } else if (source.head.offset >= source.end) {
    at_end_.push_back(source);
  } else {
    (source.head_time ? behind_ : undated_).push_back(source);
  }
}

void Fetcher::list_all() {
  next_listing_ = Instant::max();
  list(dead_);
  for (FetchSource& each : partitions_) list(each);
}

void Fetcher::pause(FetchSource& source, Duration time) {
  source.paused_until = context_.now + time;
  list(source);
}

// A shard that is short of memory leaves each subscription enough to go on.
std::size_t Fetcher::most_tracked() const {
  const bool is_frugal = context_.is_idle || !context_.pool.can_spare(0);
  return is_frugal ? context_.limits.tracked_idle : context_.limits.tracked;
}

bool Fetcher::is_short(const PendingSet::Totals& totals) const {
  return totals.count < context_.limits.ahead && totals.bytes < context_.limits.ahead_bytes;
}

bool Fetcher::may_read_ahead() {
  is_window_full_ = !is_short(pending_set_.fresh());
  return !is_window_full_;
}

// If plenty is queued and yet a consumer has room, the queued messages are for other consumers, so
// reading goes on.
bool Fetcher::wants_more(const FetchSource& source) {
  if (!has_room_to_read()) return false;
  const bool needs_more = is_short(pending_set_.queued());
  if (context_.ordering() == Ordering::partition && source.id != kDeadLetters) {
    const Chain* const chain = pending_set_.find_chain(source.id);
    if (chain != nullptr && chain->next != nullptr)
      return needs_more && chain->next->state == Pending::State::queued;
    const Consumer* const owner = consumers_.owner_of(source.id);
    if (owner == nullptr || !owner->has_room()) return needs_more;
  }
  return needs_more || (may_look_ahead_ && !consumers_.open.empty() && may_read_ahead());
}

void Fetcher::plan(bool may_look_ahead) {
  may_look_ahead_ = may_look_ahead;
  is_window_full_ = false;
  if (growths_done_ < context_.stream->growths.size() && pending_set_.empty()) count_growths_done();
  if (context_.now >= next_listing_) list_all();
  at_end_.for_each([&](FetchSource& each) { ask(each, Fetch::Purpose::watch); });
  while (reads_ < kMostReads && !undated_.empty()) {
    FetchSource& each = *undated_.first();
    ask(each, wants_more(each) ? Fetch::Purpose::read : Fetch::Purpose::peek);
  }
  if (!has_room_to_read() || (!is_short(pending_set_.queued()) && consumers_.open.empty())) return;
  for (FetchSource* each = behind_.first(); each != nullptr && reads_ < kMostReads;) {
    FetchSource& current = *std::exchange(each, behind_.after(*each));
    if (wants_more(current)) ask(current, Fetch::Purpose::read);
  }
}

void Fetcher::ask(FetchSource& source, Fetch::Purpose purpose) {
  decltype(behind_)::remove(source);
  source.fetch = next_serial();
  std::size_t bytes = context_.limits.read_bytes;
  if (purpose == Fetch::Purpose::watch) {
    bytes = std::min(bytes, bytes * kWatchedReads / partitions_.size());
  } else {
    ++reads_;
  }
  context_.host.fetch(
      {source.head, source.fetch, static_cast<std::uint32_t>(bytes), source.id, purpose});
}

void Fetcher::receive(const Fetch& fetch, const log::Reading& reading, SourceState state) {
  if (fetch.purpose != Fetch::Purpose::watch) --reads_;
  FetchSource& from = source(fetch.source);
  if (from.fetch != fetch.serial) return;
  from.fetch = 0;
  // A shard that knows of a later growth may have sent messages from after it.
  if (!state.exists || state.growths > context_.stream->growths.size())
    return pause(from, kPauseForDirectory);
  if (from.id != kDeadLetters) from.end = state.end;
  if (fetch.from.offset > state.end) fall_back(from, state.end);
  if (from.id == kDeadLetters && redriven_.offset > state.end) redrive({state.end});

  const std::uint64_t before = from.head.offset;
  const bool has_room = fetch.purpose == Fetch::Purpose::read || wants_more(from);
  const bool is_through =
      std::all_of(reading.frames.begin(), reading.frames.end(), [&](const log::Frame& frame) {
        return frame.end().offset <= from.head.offset ||
               for_each_message(from.id, frame, [&](const auto&... message) {
                 return admit(from, message..., has_room);
               });
      });
  if (is_through) {
    skip_to(from, std::min(reading.next.offset, limit_of(from)));
    if (reading.next.offset <= from.head.offset)
      from.head = {from.head.offset, reading.next.position, reading.next.offset};
    from.head_time.reset();
    if (from.head.offset != before && from.head.offset < from.end && !reading.frames.empty())
      from.head_time = reading.frames.back().header.time;
  }
  context_.has_changed |= from.head.offset != before;
  if (!reading.damage.empty()) return pause(from, kPauseAfterDamage);
  // The head names a frame that this log lacks, as after the removal of the only node that had it.
  if (fetch.purpose != Fetch::Purpose::watch && reading.frames.empty() &&
      reading.next.position == fetch.from.frame_position && before < from.end) {
    from.head = {before};
    return pause(from, kPauseForDirectory);
  }
  list(from);
}

// A repair has cut the log short, and new messages will take the offsets that it lost.
void Fetcher::fall_back(FetchSource& source, std::uint64_t end) {
  source.head = {end};
  context_.has_changed = true;
  pending_set_.all().for_each([&](Pending& pending) {
    if (pending.source != source.id || pending.location.offset < end ||
        pending.state == Pending::State::leased)
      return;
    context_.gauge().lost.add();
    pending_set_.remove(pending);
  });
  pending_set_.parked().for_each([&](Chain& chain) {
    if (chain.parking->partition != source.id || chain.parking->from.offset < end) return;
    context_.gauge().lost.add(chain.parking->count);
    pending_set_.unpark(chain);
  });
}

bool Fetcher::admit(FetchSource& source, const LogLocation& location, const MessageRef& message,
                    const mqtt::Publish& fields, bool has_room) {
  if (location.offset < source.head.offset) return true;
  if (const std::uint64_t limit = limit_of(source); location.offset >= limit) {
    skip_to(source, limit);
    if (location.offset == source.head.offset) source.head = location;
    source.head_time = message.time;
    return false;
  }
  skip_to(source, location.offset);
  source.head = location;
  source.head_time = message.time;
  const bool is_redriven = source.id == kDeadLetters;
  if (is_redriven ? !is_covered(location.offset, message) : context_.selects(fields)) {
    if (!has_room || !has_room_to_admit()) return false;
    const Ordering ordering = context_.ordering();
    Chain* chain = nullptr;
    if (ordering == Ordering::partition) chain = &pending_set_.chain(message.partition);
    if (ordering == Ordering::key && !message.key.empty()) {
      chain = &pending_set_.chain(chain_of_key(message.key));
      if (!is_redriven && !chain->parking && pending_set_.is_stuck(*chain) &&
          pending_set_.can_park())
        pending_set_.park(*chain, {location, 0, message.time, source.id});
    }
    if (chain != nullptr && chain->parking && chain->parking->partition == source.id) {
      ++chain->parking->count;
    } else {
      pending_set_.add(source.id, location, chain, message, fields.properties);
    }
  }
  ++source.head.offset;
  return true;
}

void Fetcher::skip_to(FetchSource& source, std::uint64_t first) {
  if (first <= source.head.offset) return;
  context_.gauge().lost.add(first - source.head.offset);
  context_.has_changed = true;
  source.head = {first};
  source.head_time.reset();
  if (decltype(behind_)::is_listed(source)) list(source);
}

bool Fetcher::is_reading() const {
  return reads_ != 0 ||
         std::any_of(partitions_.begin(), partitions_.end(), [&](const FetchSource& each) {
           return each.fetch != 0 &&
                  context_.stream->gauges[each.id]->next_offset.get() > each.head.offset;
         });
}

Instant Fetcher::next_deadline() const {
  return is_window_full_ ? std::min(next_listing_, pending_set_.end_of_window()) : next_listing_;
}

}  // namespace switchyard::stream
