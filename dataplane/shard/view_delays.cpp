#include "dataplane/shard/view_delays.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

// Each view passes on this many in a turn, even when another has filled the queue.
constexpr std::size_t kLeastReleases = 16;
constexpr Duration kWaitForTheDisk = std::chrono::seconds(1);

}  // namespace

mqtt::Publish ViewDelays::fields_in(const ViewInput& input) const {
  return fields_of(input.message.packet_at(shard_.now), input.message.version());
}

void ViewDelays::add(LiveView& live, ViewInput input, const Origin& origin) {
  DelayLine& line = live.delayed;
  const mqtt::Publish fields = fields_in(input);
  const std::size_t size = input.footprint();
  if (line.bytes + size > shard_.pool.budget() / 8 || !shard_.views.has_room(size)) {
    if (!fields.retain) {
      ++live.counts[views::Skip::delay_full];
      return;
    }
    // The oldest stays, or a busy topic would never come out. A topic that has gone keeps nothing.
    const auto waiting = line.retained.find(fields.topic);
    const std::size_t count = waiting != line.retained.end() ? waiting->second.count : 0;
    if (count > 1 || (count == 1 && fields.payload.empty())) {
      ++live.counts[views::Skip::delay_full];
      take(live, waiting->second.last);
      if (count == 1) return shard_.view_queue.add(std::move(input));
    }
  }
  DelayLine::Entry entry{shard_.now, std::move(input)};
  if (fields.retain || !origin.awaits_verdicts() || store(entry, live.id, origin))
    append(live, std::move(entry));
}

bool ViewDelays::store(DelayLine::Entry& entry, views::ViewId view, const Origin& origin) {
  Commits& commits = shard_.commits;
  shard_.acks.expect(origin);
  if (!commits.takes(origin, entry.input.message.footprint())) {
    commits.refuse(origin, 1, DropCause::storage_unavailable, kDiskFault);
    return false;
  }
  entry.record = shard_.delay_records.add(view, entry.input);
  commits.report_after(origin, {});
  commits.hold_if_congested(origin.publisher);
  return true;
}

void ViewDelays::append(LiveView& live, DelayLine::Entry entry) {
  DelayLine& line = live.delayed;
  const mqtt::Publish fields = fields_in(entry.input);
  if (line.entries.empty()) shard_.views.wake(live.id);
  line.bytes += entry.input.footprint();
  ++live.counts.waiting;
  const auto place = line.entries.insert(line.entries.end(), std::move(entry));
  if (!fields.retain) return;
  DelayLine::OfTopic& of_topic = line.retained.add(fields.topic)->second;
  ++of_topic.count;
  of_topic.last = place;
}

ViewInput ViewDelays::take(LiveView& live, Place place) {
  DelayLine& line = live.delayed;
  ViewInput input = std::move(place->input);
  line.entries.erase(place);
  line.bytes -= input.footprint();
  --live.counts.waiting;
  if (const mqtt::Publish fields = fields_in(input); fields.retain) {
    const auto of_topic = line.retained.find(fields.topic);
    if (--of_topic->second.count == 0) line.retained.erase(of_topic);
  }
  return input;
}

Instant ViewDelays::release(LiveView& live) {
  PooledList<DelayLine::Entry>& entries = live.delayed.entries;
  for (std::size_t count = 0; !entries.empty(); ++count) {
    const Instant due = entries.front().arrived + live.view->manner().delay;
    if (due > shard_.now || (count >= kLeastReleases && shard_.view_queue.is_congested()))
      return due;
    const durable::Serial record = entries.front().record;
    // What it gives might not be stored.
    if (record != 0 && shard_.fabric.storage_health() != log::Health::well)
      return shard_.now + kWaitForTheDisk;
    ViewInput input = take(live, entries.begin());
    if (record != 0) {
      input.origin = shard_.tallies.open_for(
          input.origin, [this, record](mqtt::Fault) { shard_.delay_records.remove(record); });
    }
    shard_.view_queue.add(std::move(input));
  }
  return Instant::max();
}

void ViewDelays::note_replaced(LiveView& live) {
  PooledList<DelayLine::Entry>& entries = live.delayed.entries;
  for (auto at = entries.begin(); !live.delayed.retained.empty();) {
    if (const auto place = at++; fields_in(place->input).retain) take(live, place);
  }
  while (live.view == nullptr && !entries.empty()) {
    if (entries.front().record != 0) shard_.delay_records.remove(entries.front().record);
    take(live, entries.begin());
    shard_.stats[DropCause::view_removed].add();
  }
}

}  // namespace switchyard
