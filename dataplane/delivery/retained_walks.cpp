#include "dataplane/delivery/retained_walks.h"

#include <algorithm>

#include "dataplane/base/hash.h"
#include "dataplane/connections/connections.h"
#include "dataplane/delivery/backlogs.h"
#include "dataplane/delivery/cutoffs.h"
#include "dataplane/delivery/outbound.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/delivery/subscribe_jobs.h"
#include "dataplane/delivery/subscriptions.h"
#include "dataplane/persistence/commits.h"

namespace switchyard {
namespace {

using Stage = RetainedWalk::Stage;

// These bound what a storm of subscribers can have on its way to one shard.
constexpr std::size_t kMostFetching = 64;
constexpr std::size_t kBatchBytes = 64 * kKiB;
constexpr std::size_t kSliceBytes = 32 * kKiB;
constexpr std::size_t kMostOvertaken = 1'000'000;
constexpr std::uint32_t kScanFinished = UINT32_MAX;

// 63 bits of a hash, as an entry that is never vacant.
IndexTable::Entry entry_of(std::uint64_t hash) {
  return {static_cast<std::uint32_t>(hash), static_cast<std::uint32_t>(hash >> 33)};
}

bool holds(const IndexTable& hashes, std::uint64_t hash) {
  const IndexTable::Entry entry = entry_of(hash);
  return hashes.find(entry.key, [&](std::uint32_t value) { return value == entry.value; }) !=
         nullptr;
}

}  // namespace

RetainedWalks::Step RetainedWalks::advance(Session& session, SubscribeJob& job) {
  RetainedWalk& walk = job.walk;
  switch (walk.stage) {
    case Stage::unstarted:
      if (walk.routes.empty()) return Step::done;
      walk.barrier = runtime_.barriers.request();
      walk.stage = Stage::settling;
      [[fallthrough]];
    case Stage::settling:
      if (!runtime_.barriers.has_passed(walk.barrier)) return Step::poll;
      walk.stage = Stage::ready;
      [[fallthrough]];
    case Stage::ready:
      if (walk.abandoned || !has_more(walk)) return Step::done;
      if (!has_room(session)) return Step::no_room;
      walk.stage = Stage::in_line;
      line_.push_back({Sessions::id_of(session), job.id});
      serve_line();
      [[fallthrough]];
    case Stage::in_line: return walk.stage == Stage::ready ? Step::no_room : Step::fetching;
    case Stage::fetching: return Step::fetching;
    case Stage::catching_up: break;
  }
  return runtime_.barriers.has_passed(walk.barrier) ? Step::batch : Step::poll;
}

// The walk leaves most of the queue to live messages.
bool RetainedWalks::has_room(const Session& session) const {
  if (session.queue.has_spilled() ||
      (session.persistent && !commits_.is_well() && commits_.storage.is_congested()))
    return false;
  return session.open_connection() != nullptr &&
         session.queued_bytes() <= std::min(overflows_.queue_limit() / 4, kMiB);
}

void RetainedWalks::note_room(Session& session) {
  if (has_room(session)) jobs_.wake(session);
}

bool RetainedWalks::has_more(RetainedWalk& walk) {
  const auto is_finished = [](const ScanCursor& cursor) { return cursor.filter == kScanFinished; };
  while (std::all_of(walk.cursors.begin(), walk.cursors.end(), is_finished)) {
    if (walk.slice_end == walk.routes.size()) return false;
    start_slice(walk);
  }
  return true;
}

// A filter without wildcards concerns only the shard that owns its topic.
void RetainedWalks::start_slice(RetainedWalk& walk) {
  walk.slice_begin = walk.slice_end;
  walk.slice_keys_begin = walk.slice_keys_end;
  walk.cursors.assign(runtime_.fabric.shards(), {kScanFinished});
  bool everywhere = false;
  for (Bytes keys = Bytes(walk.keys).substr(walk.slice_keys_begin);
       !keys.empty() && walk.slice_keys_end - walk.slice_keys_begin < kSliceBytes;
       ++walk.slice_end) {
    const matcher::Key key = record::take_key(keys);
    everywhere = everywhere || key.has_wildcard();
    if (!everywhere)
      walk.cursors[runtime_.fabric.owner_of(key.bytes.substr(0, key.bytes.size() - 1))] = {};
    walk.slice_keys_end = walk.keys.size() - keys.size();
  }
  if (everywhere) walk.cursors.assign(runtime_.fabric.shards(), {});
}

// Memory is set aside for all that a fetch may bring. A value that is larger than the usual budget
// is asked for by its size, one at a time, and waits until there is memory for it.
void RetainedWalks::fetch(SessionId session, SubscribeJob& job) {
  RetainedWalk& walk = job.walk;
  const std::size_t usual =
      std::min({kBatchBytes, overflows_.queue_limit() / 4, runtime_.pool.room() / kMostFetching}) /
      runtime_.fabric.shards();
  bool took_large = false;
  for (ShardIndex to = 0; to < runtime_.fabric.shards(); ++to) {
    const ScanCursor& cursor = walk.cursors[to];
    if (cursor.filter == kScanFinished) continue;
    const std::size_t budget = std::max<std::size_t>(usual, cursor.next_bytes);
    if (budget > usual && (budget > runtime_.pool.room() / 2 || std::exchange(took_large, true)))
      continue;
    walk.reserved.set(walk.reserved.bytes() + budget);
    const record::ScanRequest request{session, job.id, cursor.filter,
                                      static_cast<std::uint32_t>(cursor.from.size()),
                                      static_cast<std::uint32_t>(budget)};
    runtime_.outbox.send(to, request, Bytes(cursor.from),
                         Bytes(walk.keys).substr(walk.slice_keys_begin,
                                                 walk.slice_keys_end - walk.slice_keys_begin));
    ++walk.replies_due;
  }
  if (walk.replies_due != 0) {
    ++fetching_;
    walk.stage = Stage::fetching;
  } else {
    walk.stage = Stage::ready;
    starved_.insert(session);
  }
}

void RetainedWalks::retry_starved() {
  for (const SessionId id : std::exchange(starved_, {})) {
    if (Session* const session = sessions_.find(id)) jobs_.wake(*session);
  }
}

SubscribeJob* RetainedWalks::find_job(SessionId id, std::uint64_t job) {
  Session* const session = sessions_.find(id);
  if (session == nullptr) return nullptr;
  const auto found = std::find_if(session->jobs.begin(), session->jobs.end(),
                                  [&](const SubscribeJob& each) { return each.id == job; });
  return found == session->jobs.end() ? nullptr : &*found;
}

void RetainedWalks::receive(const record::RetainedValue& value, Bytes packet) {
  SubscribeJob* const job = find_job(value.subscriber, value.job);
  if (job == nullptr) return;
  RetainedWalk& walk = job->walk;
  RetainedWalk::Found& found = walk.batch.emplace_back();
  found.message = Message(runtime_.pool, packet, value.version, runtime_.now);
  found.route = walk.routes[walk.slice_begin + value.filter];
}

void RetainedWalks::receive(const record::ScanReply& reply, Bytes topic, ShardIndex from) {
  SubscribeJob* const job = find_job(reply.subscriber, reply.job);
  if (job == nullptr) return;
  RetainedWalk& walk = job->walk;
  const bool finished = reply.filter == walk.slice_end - walk.slice_begin;
  walk.cursors[from] = {finished ? kScanFinished : reply.filter, std::string(topic),
                        reply.next_bytes};
  if (--walk.replies_due != 0) return;
  walk.reserved.set(0);
  if (!walk.batch.empty()) walk.barrier = runtime_.barriers.request();
  walk.stage = Stage::catching_up;
  jobs_.wake(*sessions_.find(reply.subscriber));
}

void RetainedWalks::deliver(Session& session, SubscribeJob& job) {
  RetainedWalk& walk = job.walk;
  if (walk.abandoned) walk.batch.clear();
  for (RetainedWalk::Found& found : walk.batch) {
    Route* const route = routes_.find(found.route);
    const Subscriber* const subscriber =
        route != nullptr ? RouteTable::find_subscriber(*route, session) : nullptr;
    const mqtt::Publish fields = found.message.fields_at(runtime_.now);
    if (subscriber == nullptr || !subscriber->may_read(fields.topic) ||
        holds(walk.overtaken, hash_of(fields.topic, runtime_.fabric.settings.seed)) ||
        subscriptions_.is_excepted(session, fields.topic)) {
      continue;
    }
    const Terms terms{subscriber->subscription_id, std::min(fields.qos, subscriber->options.qos()),
                      true};
    backlogs_.add(session, {std::move(found.message), terms});
  }
  walk.batch.clear();
  walk.stage = Stage::ready;
  end_fetch();
  outbound_.pump(session);
}

void RetainedWalks::cancel(SubscribeJob& job) {
  const Stage stage = std::exchange(job.walk.stage, Stage::ready);
  if (stage == Stage::fetching || stage == Stage::catching_up) end_fetch();
}

void RetainedWalks::end_fetch() {
  --fetching_;
  serve_line();
}

void RetainedWalks::serve_line() {
  for (; fetching_ < kMostFetching && !line_.empty(); line_.pop_front()) {
    SubscribeJob* const job = find_job(line_.front().session, line_.front().job);
    if (job != nullptr && job->walk.stage == Stage::in_line) fetch(line_.front().session, *job);
  }
}

void RetainedWalks::note_restored(Session& session, const Message& message) {
  if (session.jobs.empty() || !session.jobs.front().walk.is_resumed) return;
  const mqtt::Publish fields = message.fields_at(runtime_.now);
  if (fields.retain) note_live(session, fields.topic);
}

void RetainedWalks::note_live(Session& session, Bytes topic) {
  for (SubscribeJob& job : session.jobs) {
    RetainedWalk& walk = job.walk;
    if (walk.routes.empty() || walk.abandoned) continue;
    const std::uint64_t hash = hash_of(topic, runtime_.fabric.settings.seed);
    if (holds(walk.overtaken, hash)) continue;
    if (walk.overtaken.size() < kMostOvertaken &&
        walk.overtaken_memory.bytes() <= runtime_.pool.room() + kKiB) {
      walk.overtaken.insert(entry_of(hash).key, entry_of(hash).value);
      walk.overtaken_memory.set(2 * sizeof(IndexTable::Entry) * walk.overtaken.size());
      continue;
    }
    // The order can no longer be kept, so the walk is given up, and the client told.
    walk.abandoned = true;
    jobs_.wake(session);
    constexpr const char* kWhy = "live messages left no room for the retained ones";
    if (session.persistent && session.cutoff == Session::Cutoff::none)
      cutoffs_.begin(session, kWhy);
    if (Connection* const connection = session.open_connection())
      connections_.close(*connection, CloseCause::retained_walk_overrun, kWhy);
  }
}

}  // namespace switchyard
