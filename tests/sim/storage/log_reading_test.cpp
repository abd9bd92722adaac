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

// Notes the largest read.
class WatchedFolder final : public io::Folder {
 public:
  explicit WatchedFolder(io::Folder& real) : real_(real) {}

  std::string path_of(const std::string& file) const override { return real_.path_of(file); }
  Result<std::vector<Entry>> list() override { return real_.list(); }
  int read(const std::string& file, std::uint64_t offset, std::span<char>& into) override {
    largest_read = std::max(largest_read, into.size());
    return real_.read(file, offset, into);
  }
  int write(const std::string& file, std::uint64_t offset, Bytes bytes) override {
    return real_.write(file, offset, bytes);
  }
  int truncate(const std::string& file, std::uint64_t size) override {
    return real_.truncate(file, size);
  }
  int remove(const std::string& file) override { return real_.remove(file); }
  int sync(const std::string& file) override { return real_.sync(file); }
  int sync_names() override { return real_.sync_names(); }

  std::size_t largest_read = 0;

 private:
  io::Folder& real_;
};

TEST(Recovery, ReadsLongJournalsAndSegmentsAWindowAtATime) {
  const auto journal_only = [](ShardSettings& settings) {
    settings.shards = 1;
    settings.storage = {.direct_bytes = SIZE_MAX};
  };
  simulate(1, journal_only, [](Scenario& scene) {
    stream::Stream second = stream_on({"a"});
    second.name = "second";
    const std::vector<stream::StreamId> ids{put_stream(scene, stream_on({"a"})),
                                            put_stream(scene, second)};
    const std::vector<std::string> payloads = numbered(0, 40, 40'000);
    Client& publisher = scene.connect();
    for (const std::string& payload : payloads) scene.publish(publisher, {"a", payload, 1});
    scene.kill();
    for (const std::string& file : scene.drive().names("stream")) scene.drive().remove(file);

    WatchedFolder folder(scene.drive());
    EXPECT_FALSE(inspect_log(folder)->has_damage());
    ASSERT_TRUE(log::recover(folder));
    EXPECT_EQ(folder.largest_read, log::kWindowBytes);
    start_again(scene);
    for (const stream::StreamId id : ids) EXPECT_TRUE(browse(scene, id).payloads() == payloads);
  });
}

}  // namespace
}  // namespace switchyard::testing
