#include "dataplane/shard/view_delays.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

// Each view passes on this many in a batch, even when another has filled the queue.
constexpr std::size_t kLeastReleases = 16;
constexpr std::size_t kSiftsATurn = 2048;
constexpr Duration kWaitForTheDisk = std::chrono::seconds(1);

}  // namespace

mqtt::Publish ViewDelays::fields_in(const ViewInput& input) const {
  return fields_of(input.message.packet_at(shard_.now), input.message.version());
}

void ViewDelays::add(LiveView& live, ViewInput input, const AckToken& token) {
  const mqtt::Publish fields = fields_in(input);
  const std::size_t size = input.footprint();
  const bool is_full =
      live.delayed.bytes + size > shard_.pool.budget() / 8 || !shard_.views.has_room(size);
  DelayLine::Entry entry{shard_.now, std::move(input)};
  if (is_full) {
    shard_.views.refuse(live, views::Skip::delay_full, token);
    if (!fields.retain) return;
    if (skips_to_latest(live, fields)) return shard_.view_queue.add(std::move(entry.input));
  } else if (token.awaits_results()) {
    const ViewInput& kept = entry.input;
    const bool is_stored = shard_.delay_records.store(
        entry.record,
        {live.id, false, kept.token.depth, kept.message, kept.author, kept.provenance}, shard_.now,
        token);
    if (!is_stored && !fields.retain) return;
  }
  append(live, std::move(entry));
}

// A retained source has changed even if its publisher is refused, so its latest value must still
// come out. It takes the place of the last that waits, unless that was acknowledged or is the only
// one: then a busy topic would never come out. True if the topic has gone and keeps nothing.
bool ViewDelays::skips_to_latest(LiveView& live, const mqtt::Publish& fields) {
  if (!live.delayed.unsifted.empty()) return false;
  const auto waiting = live.delayed.retained.find(fields.topic);
  if (waiting == live.delayed.retained.end() || waiting->second.last->record != 0) return false;
  const bool is_only = waiting->second.count == 1;
  if (is_only && (!fields.payload.empty() || live.delayed.released_bytes != 0)) return false;
  drop(live, live.delayed.entries, waiting->second.last);
  return is_only;
}

// A view that was replaced just before a crash may no longer delay. A retained value that waited
// would then come out after the newer one that the start maps.
void ViewDelays::restore(LiveView& live, durable::Serial record, const DelayRecords::Item& item,
                         Instant arrived) {
  // It may have been mapped and refused before, so it is tried as after a refusal.
  const bool is_overdue = arrived + live.view->manner().delay <= shard_.now;
  if (is_overdue) live.delayed.pause = next_pause({});
  ViewInput input{.message = item.message,
                  .views = {shard_.pool, bytes_of(live.id)},
                  .token = {.depth = item.depth},
                  .author = item.author,
                  .provenance = item.provenance,
                  .is_at_owner = true,
                  .has_waited = true,
                  .is_repeat = is_overdue};
  if (fields_in(input).retain && live.view->manner().delay == Duration::zero())
    return shard_.delay_records.remove(record);
  append(live,
         {.arrived = arrived, .input = std::move(input), .record = record, .is_restored = true});
}

void ViewDelays::append(LiveView& live, DelayLine::Entry entry) {
  Entries& entries = live.delayed.entries;
  if (entries.empty()) shard_.views.wake(live.id);
  enter(live, entries.insert(entries.end(), std::move(entry)));
}

// Counts an entry that has joined either end of the line.
void ViewDelays::enter(LiveView& live, Place place) {
  DelayLine& line = live.delayed;
  line.bytes += place->input.footprint();
  ++live.counts.waiting;
  const mqtt::Publish fields = fields_in(place->input);
  if (!fields.retain) return;
  DelayLine::OfTopic& of_topic = line.retained.add(fields.topic)->second;
  if (of_topic.count++ == 0 || std::next(place) == line.entries.end()) of_topic.last = place;
}

void ViewDelays::leave(LiveView& live, Place place) {
  DelayLine& line = live.delayed;
  line.bytes -= place->input.footprint();
  --live.counts.waiting;
  if (const mqtt::Publish fields = fields_in(place->input); fields.retain) {
    const auto of_topic = line.retained.find(fields.topic);
    if (--of_topic->second.count == 0) line.retained.erase(of_topic);
  }
}

void ViewDelays::drop(LiveView& live, Entries& from, Place place) {
  leave(live, place);
  shard_.delay_records.remove(place->record);
  from.erase(place);
}

Instant ViewDelays::release(LiveView& live) {
  DelayLine& line = live.delayed;
  Entries& entries = line.entries;
  if (line.released_bytes != 0 || entries.empty() || !line.unsifted.empty()) return Instant::max();
  const Duration delay = live.view->manner().delay;
  const Instant due = std::max(entries.front().arrived + delay, line.retry_at);
  if (due > shard_.now) return due;
  // What it gives might not be stored.
  if (entries.front().record != 0 && shard_.fabric.storage_health() != log::Health::well)
    return shard_.now + kWaitForTheDisk;

  const auto batch = std::make_shared<Entries>(shard_.pool);
  const AckToken whole =
      shard_.aggregators.open_for({}, [this, batch, view = live.id, edition = live.edition](
                                          mqtt::Fault) { finish_batch(view, edition, *batch); });
  // After a refusal one message goes alone, so that few are repeated to those who do take them.
  do {
    leave(live, entries.begin());
    batch->splice(batch->end(), entries, entries.begin());
    DelayLine::Entry& entry = batch->back();
    line.released_bytes += entry.input.footprint();
    ViewInput input = entry.input.copy(shard_.pool);
    if (entry.record != 0) {
      shard_.acks.expect(whole);
      input.token = shard_.aggregators.open(whole, [&entry](mqtt::Fault fault) {
        entry.is_refused = mqtt::is_failure(fault.reason);
      });
      input.token.depth = entry.input.token.depth;
    }
    shard_.view_queue.add(std::move(input));
  } while (line.pause == Duration::zero() && !entries.empty() &&
           entries.front().arrived + delay <= shard_.now &&
           (batch->size() < kLeastReleases || !shard_.view_queue.is_congested()));
  line.bytes += line.released_bytes;
  shard_.acks.report(whole, {});
  return Instant::max();
}

void ViewDelays::finish_batch(views::ViewId view, std::uint32_t edition, Entries& batch) {
  LiveView* const live = shard_.views.find(view);
  if (live == nullptr || live->view == nullptr) {
    for (const DelayLine::Entry& entry : batch) shard_.delay_records.remove(entry.record);
    return;
  }
  DelayLine& line = live->delayed;
  line.bytes -= std::exchange(line.released_bytes, 0);
  // A value that goes again would undo the later ones, so those go again too.
  bool has_refusal = false;
  for (auto next = batch.begin(); next != batch.end();) {
    const Place place = next++;
    const mqtt::Publish fields = fields_in(place->input);
    const bool is_value = live->view->manner().retain.value_or(fields.retain);
    const bool goes_again = (place->is_refused || (has_refusal && is_value)) &&
                            (!fields.retain || edition == live->edition);
    has_refusal |= goes_again;
    place->input.is_repeat = std::exchange(place->is_refused, false);
    if (goes_again) continue;
    // A crash can leave a value in the line, and its source without one.
    if (place->is_restored && fields.retain && !fields.payload.empty() &&
        !line.retained.contains(fields.topic) && shard_.retained.payload_of(fields.topic).empty())
      shard_.views.survey(*live, shard_.retained.removal_of(fields.topic), {});
    shard_.delay_records.remove(place->record);
    batch.erase(place);
  }
  for (Entries& front = line.unsifted.empty() ? line.entries : line.unsifted; !batch.empty();) {
    front.splice(front.begin(), batch, std::prev(batch.end()));
    enter(*live, front.begin());
  }
  line.pause = has_refusal ? next_pause(line.pause) : Duration::zero();
  line.retry_at = shard_.now + line.pause;
  shard_.views.wake(view);
}

void ViewDelays::note_replaced(LiveView& live) {
  live.delayed.unsifted.splice(live.delayed.unsifted.end(), live.delayed.entries);
}

bool ViewDelays::sift_some(LiveView& live) {
  DelayLine& line = live.delayed;
  if (line.unsifted.empty()) return true;
  for (std::size_t count = 0; count < kSiftsATurn && !line.unsifted.empty(); ++count) {
    const Place last = std::prev(line.unsifted.end());
    if (fields_in(last->input).retain) {
      drop(live, line.unsifted, last);
    } else if (live.view == nullptr) {
      drop(live, line.unsifted, last);
      shard_.stats[DropCause::view_removed].add();
    } else {
      line.entries.splice(line.entries.begin(), line.unsifted, last);
    }
  }
  shard_.views.wake(live.id);
  return false;
}

}  // namespace switchyard
