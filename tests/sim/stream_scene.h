// Streams for the simulator's tests, defined as the control plane would, and restarts.
#pragma once

#include "dataplane/streaming/stream_tasks.h"
#include "tests/sim/scenario.h"

namespace switchyard::testing {

inline access::Template template_of(Bytes text) {
  return std::get<access::Template>(access::Template::parse(text, access::Scope::message));
}

inline std::string user_property(Bytes name, Bytes value) {
  return mqtt::Writer().u8(PropertyId::user_property).counted(name).counted(value).bytes();
}

inline void add_partitions(stream::Stream& stream, std::uint32_t total) {
  while (stream.partitions() < total)
    stream.gauges.push_back(std::make_shared<stream::PartitionGauge>());
}

inline stream::Stream stream_on(const std::vector<std::string>& filters,
                                std::uint32_t partitions = 1) {
  stream::Stream stream{.space = "fleet", .name = "all"};
  for (const std::string& filter : filters) SWITCHYARD_ASSERT(!stream.topics.add(filter));
  add_partitions(stream, partitions);
  return stream;
}

template <typename Change>
void change_directory(Simulator& scene, Change change) {
  auto directory = std::make_shared<stream::Directory>(*scene.next_settings.directory);
  change(*directory);
  scene.install(std::move(directory));
}

// Creates a stream that has no id yet, or replaces one.
inline stream::StreamId put_stream(Simulator& scene, stream::Stream stream) {
  change_directory(scene, [&](stream::Directory& directory) {
    if (stream.id == 0) stream.id = ++directory.last_id;
    directory.put(std::make_shared<stream::Stream>(stream));
  });
  return stream.id;
}

inline const stream::Stream& stream_of(const Simulator& scene, stream::StreamId id) {
  return *scene.next_settings.directory->find(id);
}

inline void grow(Simulator& scene, stream::StreamId id, std::uint32_t partitions) {
  stream::Stream stream = stream_of(scene, id);
  stream.growths.push_back(scene.fence(stream));
  add_partitions(stream, partitions);
  put_stream(scene, stream);
}

struct Page {
  std::vector<stream::MessageCopy> messages;
  std::string error;

  std::vector<std::string> payloads() const {
    std::vector<std::string> all;
    all.reserve(messages.size());
    for (const stream::MessageCopy& copy : messages)
      all.emplace_back(fields_of(copy.packet, Version::v5).payload);
    return all;
  }
};

inline Page browse(Simulator& scene, stream::StreamId id, std::uint32_t partition = 0,
                   std::uint64_t offset = 0) {
  Page page;
  scene.run_on(stream_of(scene, id).shard_of(partition, scene.fabric().shards()),
               query::browse(id, partition, offset, SIZE_MAX, page.messages, page.error));
  return page;
}

// After the broker has ended: starts it, on one to three shards unless `shards` says, and lets its
// clients notice.
inline void start_again(Scenario& scene, std::size_t shards = 0) {
  scene.next_settings.shards = shards != 0 ? shards : scene.random.between(1, 3);
  const Result<> started = scene.start();
  ASSERT_TRUE(started) << started.error().message;
  scene.settle();
  while (!scene.fabric().is_serving()) scene.advance(10ms);
}

inline void survive_power_cut(Scenario& scene, std::size_t shards = 0) {
  scene.cut_power();
  start_again(scene, shards);
}

}  // namespace switchyard::testing
