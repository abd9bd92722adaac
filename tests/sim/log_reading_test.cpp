// What the readers of a log do with a frame that only looks sound, and how much a start reads.
#include "dataplane/api/storage_tools.h"
#include "tests/sim/named_scene.h"
#include "tests/simulator/sample_log.h"

namespace switchyard::testing {
namespace {

constexpr const char* kMiscounted = "a frame does not hold the messages it counts";

// Makes the topic of the PUBLISH with this payload overrun its packet, and mends the checksum.
std::string garble_under_checksum(Scenario& scene, Bytes prefix, Bytes topic, Bytes payload) {
  std::string garbled;
  for (const std::string& file : scene.drive().names(prefix)) {
    scene.drive().tamper(file, [&](std::string& bytes) {
      const std::size_t found = bytes.find(payload);
      if (found == Bytes::npos) return;
      bytes[bytes.rfind(mqtt::Writer().counted(topic).bytes(), found)] = '\x7F';
      for (std::size_t at = sizeof(log::Preamble); at < found;
           at += sizeof(log::FrameHeader) + load<log::FrameHeader>(&bytes[at]).size)
        log::seal_frame(&bytes[at], log::SegmentFile::parse(file)->position + at);
      garbled = file;
    });
  }
  return garbled;
}

void expect_reported(Scenario& scene, const std::string& file) {
  EXPECT_THAT(scene.log(),
              Contains(AllOf(HasSubstr(file + " is damaged at offset"), HasSubstr(kMiscounted))));
  EXPECT_GT(scene.total(Stat::damaged_reads), 0);
}

TEST(GarbledRecord, InABacklogStopsItUntilARepairCutsItOut) {
  const auto spill_soon = [](ShardSettings& settings) { settings.limits.max_queue_bytes = 100; };
  simulate(kNamedSeeds, spill_soon, [](Scenario& scene) {
    Client& reader = scene.subscribe(scene.connect_persistent(), {"t/a"}, 1);
    scene.drop(reader);
    for (const char* payload : {"first", "second", "third"})
      scene.publish(scene.connect(), {"t/a", payload, 1});
    scene.stop();
    const std::string file = garble_under_checksum(scene, "backlog", "t/a", "second");
    start_again(scene);
    scene.reconnect(reader);
    EXPECT_THAT(reader.payloads(), ElementsAre("first"));
    expect_reported(scene, file);

    scene.stop();
    ASSERT_TRUE(repair_log(scene.drive()));
    start_again(scene);
    scene.reconnect(reader);
    EXPECT_THAT(reader.payloads(), ElementsAre("first", "third"));
    EXPECT_EQ(scene.total(DropCause::damaged), 1);
  });
}

TEST(GarbledRecord, InAPartitionStopsConsumersAndBrowsing) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.type = Type::exclusive});
    for (const char* payload : {"first", "second", "third"}) named.send({payload});
    scene.stop();
    const std::string file = garble_under_checksum(scene, "stream", "t/a", "second");
    start_again(scene);
    Client& client = named.consumer();
    scene.advance(1s);
    EXPECT_THAT(client.payloads(), ElementsAre("first"));
    expect_reported(scene, file);
    EXPECT_THAT(browse(scene, named.stream.id, 0, 1).error, HasSubstr(kMiscounted));
  });
}

TEST(GarbledRecord, IsFoundInEachKindOfLog) {
  for (const log::Kind kind : {log::Kind::backlog, log::Kind::partition, log::Kind::dead}) {
    const std::string body = SampleShard::item(kind, "one") + SampleShard::item(kind, "two");
    EXPECT_EQ(check_messages(kind, {{.count = 2}, body}), nullptr);
    for (std::size_t size = 0; size < body.size(); ++size)
      EXPECT_STREQ(check_messages(kind, {{.count = 2}, Bytes(body).substr(0, size)}), kMiscounted);
  }
}

}  // namespace
}  // namespace switchyard::testing
