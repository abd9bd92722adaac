#include "dataplane/view_engine/view_delays.h"

#include "dataplane/view_engine/view_queue.h"
#include "dataplane/view_engine/views.h"

namespace switchyard {
namespace {

// Each view passes on this many in a batch, even when another has filled the queue.
constexpr std::size_t kLeastReleases = 16;
constexpr std::size_t kPrunesATurn = 2048;
constexpr Duration kWaitForTheDisk = std::chrono::seconds(1);

}  // namespace

void ViewDelays::add(LiveView& live, ViewInput input, const AckToken& token) {
  const mqtt::Publish fields = input.message.fields_at(runtime_.now);
  const std::size_t size = input.footprint();
  const bool is_full =
      live.delayed.bytes + size > runtime_.pool.budget() / 8 || !views_.has_room(size);
  DelayQueue::Entry entry{runtime_.now, std::move(input)};
  if (is_full) {
    views_.refuse(live, views::Skip::delay_full, token);
    if (!fields.retain) return;
    if (skips_to_latest(live, fields)) return queue_.add(std::move(entry.input));
  } else if (token.awaits_results()) {
    const ViewInput& kept = entry.input;
    const bool is_stored = view_log_.store(
        entry.record,
        {live.id, false, kept.token.depth, kept.message, kept.author, kept.provenance},
        runtime_.now, token);
    if (!is_stored && !fields.retain) return;
  }
  append(live, std::move(entry));
}

// A retained source has changed even if its publisher is refused, so its latest value must still
// come out. That value replaces the topic's last queued one, unless that was acknowledged, or is
// the only one (a busy topic would then never come out). True if the topic was removed and has
// nothing queued.
bool ViewDelays::skips_to_latest(LiveView& live, const mqtt::Publish& fields) {
  if (!live.delayed.unpruned.empty()) return false;
  const auto waiting = live.delayed.retained.find(fields.topic);
  if (waiting == live.delayed.retained.end() || waiting->second.last->record != 0) return false;
  const bool is_only = waiting->second.count == 1;
  if (is_only && (!fields.payload.empty() || live.delayed.released_bytes != 0)) return false;
  drop(live, live.delayed.entries, waiting->second.last);
  return is_only;
}

// A view that was replaced just before a crash may no longer delay. A retained value that waited
// would then come out after the newer one that the start maps.
void ViewDelays::restore(LiveView& live, durable::Serial record, const ViewLog::Item& item,
                         Instant arrived) {
  // It may have been mapped and refused before, so it is tried as after a refusal.
  const bool is_overdue = arrived + live.view->options().delay <= runtime_.now;
  if (is_overdue) live.delayed.pause = next_pause({});
  ViewInput input{.message = item.message,
                  .views = {runtime_.pool, bytes_of(live.id)},
                  .token = {.depth = item.depth},
                  .author = item.author,
                  .provenance = item.provenance,
                  .is_at_owner = true,
                  .has_waited = true,
                  .is_repeat = is_overdue};
  if (input.message.fields_at(runtime_.now).retain &&
      live.view->options().delay == Duration::zero())
    return view_log_.remove(record);
  append(live,
         {.arrived = arrived, .input = std::move(input), .record = record, .is_restored = true});
}

void ViewDelays::append(LiveView& live, DelayQueue::Entry entry) {
  Entries& entries = live.delayed.entries;
  if (entries.empty()) views_.wake(live.id);
  enter(live, entries.insert(entries.end(), std::move(entry)));
}

// Counts an entry that has joined either end of the queue.
void ViewDelays::enter(LiveView& live, Iterator at) {
  DelayQueue& queue = live.delayed;
  queue.bytes += at->input.footprint();
  ++live.counts.waiting;
  const mqtt::Publish fields = at->input.message.fields_at(runtime_.now);
  if (!fields.retain) return;
  DelayQueue::OfTopic& of_topic = queue.retained.add(fields.topic)->second;
  if (of_topic.count++ == 0 || std::next(at) == queue.entries.end()) of_topic.last = at;
}

void ViewDelays::leave(LiveView& live, Iterator at) {
  DelayQueue& queue = live.delayed;
  queue.bytes -= at->input.footprint();
  --live.counts.waiting;
  if (const mqtt::Publish fields = at->input.message.fields_at(runtime_.now); fields.retain) {
    const auto of_topic = queue.retained.find(fields.topic);
    if (--of_topic->second.count == 0) queue.retained.erase(of_topic);
  }
}

void ViewDelays::drop(LiveView& live, Entries& from, Iterator at) {
  leave(live, at);
  view_log_.remove(at->record);
  from.erase(at);
}

Instant ViewDelays::release(LiveView& live) {
  DelayQueue& queue = live.delayed;
  Entries& entries = queue.entries;
  SWITCHYARD_ASSERT(queue.released_bytes <= queue.bytes);
  if (queue.released_bytes != 0 || entries.empty() || !queue.unpruned.empty())
    return Instant::max();
  const Duration delay = live.view->options().delay;
  const Instant due = std::max(entries.front().arrived + delay, queue.retry_at);
  if (due > runtime_.now) return due;
  // What it gives might not be stored.
  if (entries.front().record != 0 && runtime_.fabric.storage_health() != log::Health::well)
    return runtime_.now + kWaitForTheDisk;

  const auto batch = std::make_shared<Entries>(runtime_.pool);
  const AckToken whole =
      runtime_.aggregators.open_for({}, [this, batch, view = live.id, edition = live.edition](
                                            mqtt::Fault) { finish_batch(view, edition, *batch); });
  // After a refusal one message goes alone, so that few are repeated to those who do take them.
  do {
    leave(live, entries.begin());
    batch->splice(batch->end(), entries, entries.begin());
    DelayQueue::Entry& entry = batch->back();
    queue.released_bytes += entry.input.footprint();
    ViewInput input = entry.input.copy(runtime_.pool);
    if (entry.record != 0) {
      runtime_.acks.expect(whole);
      input.token = runtime_.aggregators.open(whole, [&entry](mqtt::Fault fault) {
        entry.is_refused = mqtt::is_failure(fault.reason);
      });
      input.token.depth = entry.input.token.depth;
    }
    queue_.add(std::move(input));
  } while (queue.pause == Duration::zero() && !entries.empty() &&
           entries.front().arrived + delay <= runtime_.now &&
           (batch->size() < kLeastReleases || !queue_.is_congested()));
  queue.bytes += queue.released_bytes;
  runtime_.acks.report(whole, {});
  return Instant::max();
}

void ViewDelays::finish_batch(views::ViewId view, std::uint32_t edition, Entries& batch) {
  LiveView* const live = views_.find(view);
  if (live == nullptr || live->view == nullptr) {
    for (const DelayQueue::Entry& entry : batch) view_log_.remove(entry.record);
    return;
  }
  DelayQueue& queue = live->delayed;
  queue.bytes -= std::exchange(queue.released_bytes, 0);
  // A value that goes again would undo the later ones, so those go again too.
  bool has_refusal = false;
  for (auto next = batch.begin(); next != batch.end();) {
    const Iterator at = next++;
    const mqtt::Publish fields = at->input.message.fields_at(runtime_.now);
    const bool is_value = live->view->options().retain.value_or(fields.retain);
    const bool goes_again = (at->is_refused || (has_refusal && is_value)) &&
                            (!fields.retain || edition == live->edition);
    has_refusal |= goes_again;
    at->input.is_repeat = std::exchange(at->is_refused, false);
    if (goes_again) continue;
    // A crash can leave a value in the queue, and its source without one.
    if (at->is_restored && fields.retain && !fields.payload.empty() &&
        !queue.retained.contains(fields.topic) && retained_.payload_of(fields.topic).empty())
      views_.rescan(*live, retained_.removal_of(fields.topic), {});
    view_log_.remove(at->record);
    batch.erase(at);
  }
  for (Entries& front = queue.unpruned.empty() ? queue.entries : queue.unpruned; !batch.empty();) {
    front.splice(front.begin(), batch, std::prev(batch.end()));
    enter(*live, front.begin());
  }
  queue.pause = has_refusal ? next_pause(queue.pause) : Duration::zero();
  queue.retry_at = runtime_.now + queue.pause;
  views_.wake(view);
}

void ViewDelays::note_replaced(LiveView& live) {
  live.delayed.unpruned.splice(live.delayed.unpruned.end(), live.delayed.entries);
}

bool ViewDelays::prune_some(LiveView& live) {
  DelayQueue& queue = live.delayed;
  if (queue.unpruned.empty()) return true;
  for (std::size_t count = 0; count < kPrunesATurn && !queue.unpruned.empty(); ++count) {
    const Iterator last = std::prev(queue.unpruned.end());
    if (last->input.message.fields_at(runtime_.now).retain) {
      drop(live, queue.unpruned, last);
    } else if (live.view == nullptr) {
      drop(live, queue.unpruned, last);
      runtime_.stats[DropCause::view_removed].add();
    } else {
      queue.entries.splice(queue.entries.begin(), queue.unpruned, last);
    }
  }
  views_.wake(live.id);
  return false;
}

}  // namespace switchyard
