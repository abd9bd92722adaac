#include "dataplane/streaming/streams.h"

#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/receipts.h"
#include "dataplane/runtime/runtime.h"
#include "dataplane/streaming/partitions.h"

namespace switchyard {

namespace {

constexpr std::size_t kStreamCopiesATurn = 8 * kMiB;

}  // namespace

void Streams::install(std::shared_ptr<const stream::Directory> directory) {
  for (const stream::StreamId id : std::exchange(fenced_, {})) live_.at(id).is_fenced = false;
  directory->streams.for_each_change_since(
      directory_->streams, [&](stream::StreamId id, const auto* old, const auto* fresh) {
        if (runtime_.index == 0) {
          runtime_.outbox.replace_keys({0, RouteKind::stream, {id, 1}},
                                       old != nullptr ? (*old)->topics.keys() : Outbox::Keys(),
                                       fresh != nullptr ? (*fresh)->topics.keys() : Outbox::Keys());
        }
        if (fresh == nullptr) return static_cast<void>(live_.erase(id));
        // The shards start their turns apart, so that few messages still spread out.
        live_.try_emplace(id, LiveStream{.turn = runtime_.index}).first->second.stream =
            fresh->get();
      });
  directory_ = std::move(directory);

  for (Deferred& deferred : std::exchange(behind_fence_, {})) append_deferred(deferred);
  runtime_.backpressure.release(held_by_fence_);
}

void Streams::fence(stream::StreamId id) {
  const auto live = live_.find(id);
  if (live == live_.end()) return;
  live->second.is_fenced = true;
  fenced_.push_back(id);
}

void Streams::take(const Run& run, Routes routes, const Publisher& publisher,
                   const AckToken& token) {
  const Producer producer{publisher.acl != nullptr ? publisher.acl->user() : nullptr,
                          publisher.client_id, publisher.keeps_to_one_partition};
  const std::size_t size = run.packets.size();
  bytes_this_turn_ += routes.front() != routes.back() ? routes.size() * size : 0;
  // Without room for one copy, the streams refuse it too.
  const bool must_wait =
      !is_idle() || (routes.front() != routes.back() && bytes_this_turn_ > kStreamCopiesATurn &&
                     size <= runtime_.pool.room());
  std::vector<stream::StreamId> later;
  for (std::size_t at = 0; at < routes.size(); ++at) {
    const stream::StreamId id = RouteAddress(routes[at]).id().index;
    if ((at != 0 && routes[at] == routes[at - 1]) || !receipts_.is_due(token, id)) continue;
    runtime_.acks.expect(token);
    must_wait ? later.push_back(id) : append(run, id, producer, token);
  }
  if (later.empty()) return;
  queued_.push_back(defer(run, std::move(later), producer, token));
  runtime_.backpressure.hold(held_by_queue_, token.publisher);
}

// The queue keeps to the disk's pace, so that few copies are in memory. A commit wakes the shard.
std::size_t Streams::serve() {
  std::size_t count = 0;
  for (; !is_idle() && bytes_this_turn_ < kStreamCopiesATurn &&
         !(commits_.is_well() && commits_.storage.is_congested());
       ++count) {
    Deferred& first = queued_.front();
    bytes_this_turn_ += kKiB + first.packets.size();
    append_deferred(first);
    if (first.streams.empty()) queued_.pop_front();
  }
  if (is_idle()) runtime_.backpressure.release(held_by_queue_);
  return count;
}

Streams::Deferred Streams::defer(const Run& run, std::vector<stream::StreamId> streams,
                                 const Producer& producer, const AckToken& token) const {
  return {Buffer(runtime_.pool, run.packets),
          run,
          token,
          std::move(streams),
          producer.user != nullptr ? std::optional(*producer.user) : std::nullopt,
          std::string(producer.client_id),
          producer.keeps_to_one_partition};
}

void Streams::append_deferred(Deferred& deferred) {
  SWITCHYARD_ASSERT(!deferred.streams.empty());
  deferred.run.packets = deferred.packets.bytes();
  append(deferred.run, deferred.streams.back(),
         {deferred.user ? &*deferred.user : nullptr, deferred.client_id,
          deferred.keeps_to_one_partition},
         deferred.token);
  deferred.streams.pop_back();
}

void Streams::append(const Run& run, stream::StreamId id, const Producer& producer,
                     const AckToken& token) {
  const auto found = live_.find(id);
  if (found == live_.end()) return runtime_.acks.report(token, {});
  if (!found->second.is_fenced) return split(found->second, run, producer, token);
  behind_fence_.push_back(defer(run, {id}, producer, token));
  runtime_.backpressure.hold(held_by_fence_, token.publisher);
}

void Streams::split(LiveStream& live, const Run& run, const Producer& producer,
                    const AckToken& token) {
  const stream::Stream& stream = *live.stream;
  const bool is_single = stream.partitions() == 1;
  PartitionRun part{{{}, 0, run.version}, {}, 0, token};
  const auto flush = [&] {
    part.token.weight = part.run.count;
    if (part.run.count != 0) send(live, part);
    part.run.count = 0;
  };
  // Without a key or an exception to look for, no packet need be read.
  if (!stream.key && !stream.topics.has_exceptions() && run.version != mqtt::Version::v5) {
    const bool spreads = !is_single && takes_turns(stream, producer);
    for (Bytes packets = run.packets; !packets.empty(); flush()) {
      part.run.packets = spreads ? mqtt::take_frame(packets).packet : std::exchange(packets, {});
      part.run.count = spreads ? 1 : run.count;
      if (!is_single) part.choice = choose(live, producer);
    }
    return;
  }
  for (Bytes packets = run.packets; !packets.empty();) {
    const mqtt::Frame frame = mqtt::take_frame(packets);
    mqtt::Publish fields;
    mqtt::split_publish(frame, run.version, fields);
    if (stream.topics.has_exceptions() && stream.topics.excepts(fields.topic)) {
      flush();
      runtime_.acks.report(token.for_one(), {});
      continue;
    }
    const Bytes key = key_of(stream, fields, producer);
    const bool is_same_key = part.run.count != 0 && key == part.key;
    const std::uint32_t choice = is_single     ? 0
                                 : key.empty() ? choose(live, producer)
                                 : is_same_key ? part.choice
                                               : stream::hash_of_key(key);
    if (!is_same_key || choice != part.choice) {
      flush();
      part.key = key.empty() ? Bytes() : Bytes(last_key_.assign(key));
      part.choice = choice;
      part.run.packets = frame.packet;
    }
    part.run.packets = {part.run.packets.data(), packets.data()};
    ++part.run.count;
  }
  flush();
}

Bytes Streams::key_of(const stream::Stream& stream, const mqtt::Publish& fields,
                      const Producer& producer) {
  const auto property = [&](Bytes name) {
    return mqtt::find_user_property(fields.properties, name);
  };
  if (!fields.properties.empty()) {
    if (const std::optional<Bytes> key = property("key"); key && !key->empty()) return *key;
  }
  if (!stream.key) return {};
  const access::Facts facts{producer.user, producer.client_id, fields.topic, fields.payload,
                            property};
  return stream.key->evaluate(facts, key_) ? Bytes(key_).substr(0, stream::kLongestKey) : Bytes();
}

bool Streams::takes_turns(const stream::Stream& stream, const Producer& producer) {
  const bool usually = stream.routing == stream::Routing::single_partition;
  return !producer.keeps_to_one_partition.value_or(usually);
}

std::uint32_t Streams::choose(LiveStream& live, const Producer& producer) {
  if (takes_turns(*live.stream, producer)) {
    if (live.turn >= live.stream->partitions()) live.turn = 0;
    return live.turn++;
  }
  // The seed is secret and differs from run to run, so this is a random choice that needs no state.
  return static_cast<std::uint32_t>(
      hash_of(producer.client_id, runtime_.fabric.settings.seed + live.stream->id));
}

void Streams::send(const LiveStream& live, const PartitionRun& part) {
  const stream::Stream& stream = *live.stream;
  const std::uint32_t partition = part.choice % stream.partitions();
  const record::Append header{part.token,
                              stream.id,
                              partition,
                              {static_cast<std::uint16_t>(part.key.size()),
                               static_cast<std::uint8_t>(part.run.count), part.run.version}};
  if (replication_) return replication_->appender.append(header, part.key, part.run.packets);
  const std::size_t shards = runtime_.fabric.shards();
  const auto to = static_cast<ShardIndex>(shards == 1 ? 0 : stream.shard_of(partition, shards));
  if (to == runtime_.index) return partitions_.append(header, part.key, part.run.packets);
  runtime_.stats[Stat::publishes_forwarded].add(part.run.count);
  runtime_.outbox.forward(to, header, part.key, part.run.packets);
}

}  // namespace switchyard
