#include "dataplane/streaming/streams.h"

#include "dataplane/runtime/runtime.h"
#include "dataplane/stream/entries.h"
#include "dataplane/streaming/partitions.h"

namespace switchyard {

namespace {

bool takes_turns(const stream::Stream& stream, const Streams::Producer& producer) {
  const bool usually = stream.routing == stream::Routing::single_partition;
  return !producer.keeps_to_one_partition.value_or(usually);
}

}  // namespace

void Streams::install(std::shared_ptr<const stream::Directory> directory) {
  for (const stream::StreamId id : std::exchange(fenced_, {})) live_.at(id).is_fenced = false;
  directory->streams.for_each_change_since(
      directory_->streams, [&](stream::StreamId id, auto, const auto* fresh) {
        // The shards start their turns apart, so that few messages still spread out.
        Live& live = live_.try_emplace(id, Live{.turn = runtime_.index}).first->second;
        const stream::Stream* const stream = fresh != nullptr ? fresh->get() : nullptr;
        change_routes(std::exchange(live.stream, stream), stream);
        if (stream == nullptr) live_.erase(id);
      });
  directory_ = std::move(directory);
  for (Parked& parked : std::exchange(parked_, {})) {
    parked.stretch.run.packets = parked.packets.bytes();
    parked.stretch.key = parked.key;
    if (const auto live = live_.find(parked.stream); live != live_.end()) {
      send(live->second, parked.stretch);
    } else {
      runtime_.acks.report(parked.stretch.token, {});
    }
  }
  runtime_.backpressure.release(held_);
}

// New filters go in before old ones go out, so that a topic which both match is never missed.
void Streams::change_routes(const stream::Stream* from, const stream::Stream* to) {
  if (runtime_.index != 0) return;
  const auto change = [&](const stream::Stream* has, const stream::Stream* lacks, bool insert) {
    if (has == nullptr) return;
    for (const std::string& key : has->topics.keys()) {
      if (lacks == nullptr || std::ranges::count(lacks->topics.keys(), key) == 0)
        runtime_.outbox.change_route({0, RouteKind::stream, {has->id, 1}}, {key}, insert);
    }
  };
  change(to, from, true);
  change(from, to, false);
}

void Streams::fence(stream::StreamId id) {
  const auto live = live_.find(id);
  if (live == live_.end()) return;
  live->second.is_fenced = true;
  fenced_.push_back(id);
}

void Streams::take(const Run& run, stream::StreamId id, const Producer& producer,
                   const AckToken& token) {
  const auto found = live_.find(id);
  if (found == live_.end()) return runtime_.acks.report(token, {});
  split(found->second, run, producer, token);
}

void Streams::split(Live& live, const Run& run, const Producer& producer, const AckToken& token) {
  const stream::Stream& stream = *live.stream;
  const bool is_single = stream.partitions() == 1 && !live.is_fenced;
  Stretch stretch{{{}, 0, run.version}, {}, 0, token};
  const auto flush = [&] {
    stretch.token.weight = stretch.run.count;
    if (stretch.run.count != 0) send(live, stretch);
    stretch.run.count = 0;
  };
  // Without a key or an exception to look for, no packet need be read.
  if (!stream.key && !stream.topics.has_exceptions() && run.version != mqtt::Version::v5) {
    const bool spreads = !is_single && takes_turns(stream, producer);
    for (Bytes packets = run.packets; !packets.empty(); flush()) {
      stretch.run.packets = spreads ? mqtt::take_frame(packets).packet : std::exchange(packets, {});
      stretch.run.count = spreads ? 1 : run.count;
      if (!is_single) stretch.choice = choose(live, producer);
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
    const bool is_same_key = stretch.run.count != 0 && key == stretch.key;
    const std::uint32_t choice = is_single     ? 0
                                 : key.empty() ? choose(live, producer)
                                 : is_same_key ? stretch.choice
                                               : stream::hash_of_key(key);
    if (!is_same_key || choice != stretch.choice) {
      flush();
      stretch.key = key.empty() ? Bytes() : Bytes(last_key_.assign(key));
      stretch.choice = choice;
      stretch.run.packets = frame.packet;
    }
    stretch.run.packets = {stretch.run.packets.data(), packets.data()};
    ++stretch.run.count;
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

std::uint32_t Streams::choose(Live& live, const Producer& producer) {
  if (takes_turns(*live.stream, producer)) {
    if (live.turn >= live.stream->partitions()) live.turn = 0;
    return live.turn++;
  }
  // The seed is secret and differs from run to run, so this is a draw that needs no remembering.
  return static_cast<std::uint32_t>(
      hash_of(producer.client_id, runtime_.fabric.settings.seed + live.stream->id));
}

void Streams::send(const Live& live, const Stretch& stretch) {
  const stream::Stream& stream = *live.stream;
  if (live.is_fenced) {
    parked_.push_back(
        {stream.id, Buffer(runtime_.pool, stretch.run.packets), std::string(stretch.key), stretch});
    return runtime_.backpressure.hold(held_, stretch.token.publisher);
  }
  const std::uint32_t partition = stretch.choice % stream.partitions();
  const record::Append append{stretch.token,
                              stream.id,
                              partition,
                              {static_cast<std::uint16_t>(stretch.key.size()),
                               static_cast<std::uint8_t>(stretch.run.count), stretch.run.version}};
  if (replication_) return replication_->appender.append(append, stretch.key, stretch.run.packets);
  const std::size_t shards = runtime_.fabric.shards();
  const auto to = static_cast<ShardIndex>(shards == 1 ? 0 : stream.shard_of(partition, shards));
  if (to == runtime_.index) return partitions_.append(append, stretch.key, stretch.run.packets);
  runtime_.stats[Stat::publishes_forwarded].add(stretch.run.count);
  runtime_.outbox.forward(to, append, stretch.key, stretch.run.packets);
}

}  // namespace switchyard
