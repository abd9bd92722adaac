#include "dataplane/shard/stream_line.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

constexpr std::size_t kStreamCopiesATurn = 8 * kMiB;

}  // namespace

void StreamLine::take(const Run& run, std::span<const matcher::Value> routes,
                      const AckToken& token) {
  Streams::Producer producer;
  if (const Session* const session =
          token.is_derived() ? nullptr : shard_.sessions.find(token.publisher.id))
    producer = {session->acl.user(), session->client_id.bytes(), session->keeps_to_one_partition};

  const std::size_t size = run.packets.size();
  bytes_this_turn_ += routes.front() != routes.back() ? routes.size() * size : 0;
  // Without room for one copy, the streams refuse it too.
  const bool must_wait =
      !is_idle() || (routes.front() != routes.back() && bytes_this_turn_ > kStreamCopiesATurn &&
                     size <= shard_.pool.room());
  std::vector<stream::StreamId> later;
  for (std::size_t at = 0; at < routes.size(); ++at) {
    const stream::StreamId id = RouteAddress(routes[at]).id().index;
    if ((at != 0 && routes[at] == routes[at - 1]) || !shard_.transactions.is_due(token, id))
      continue;
    shard_.acks.expect(token);
    must_wait ? later.push_back(id) : shard_.streams.take(run, id, producer, token);
  }
  if (later.empty()) return;
  waiting_.push_back({Buffer(shard_.pool, run.packets), run, token, std::move(later),
                      producer.user != nullptr ? std::optional(*producer.user) : std::nullopt,
                      std::string(producer.client_id), producer.keeps_to_one_partition});
  shard_.backpressure.hold(held_, token.publisher);
}

// It keeps to the disk's pace, so that few copies are in memory. A commit wakes the shard.
std::size_t StreamLine::serve() {
  Commits& commits = shard_.commits;
  std::size_t count = 0;
  for (; !is_idle() && bytes_this_turn_ < kStreamCopiesATurn &&
         !(commits.is_well() && commits.storage.is_congested());
       ++count) {
    Waiting& first = waiting_.front();
    first.run.packets = first.packets.bytes();
    bytes_this_turn_ += kKiB + first.run.packets.size();
    shard_.streams.take(
        first.run, first.streams.back(),
        {first.user ? &*first.user : nullptr, first.client_id, first.keeps_to_one_partition},
        first.token);
    first.streams.pop_back();
    if (first.streams.empty()) waiting_.pop_front();
  }
  if (is_idle()) shard_.backpressure.release(held_);
  return count;
}

}  // namespace switchyard
