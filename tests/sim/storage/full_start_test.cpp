// A broker that starts on a full disk: what it serves, and how it recovers.
#include "tests/sim/named_scene.h"

namespace switchyard::testing {
namespace {

void with_short_cycles(ShardSettings& settings) {
  settings.storage = {.cycle_bytes = 16 * kKiB, .flush_bytes = 8 * kKiB, .prepare_bytes = 8 * kKiB};
}

// A small stream, a big one, a persistent session and a retained value.
class CrowdedDisk {
 public:
  explicit CrowdedDisk(Scenario& scene) : scene_(scene) {
    stream::Stream made =
        stream_on({"big"}, static_cast<std::uint32_t>(scene.random.between(1, 2)));
    made.max_bytes = 400 * kKiB;
    big = put_stream(scene, made);
    scene.drop(scene.subscribe(reader, {"t/#"}, 1));
    Client& publisher = scene.connect();
    scene.publish(publisher, {"kept", "value", 1, true});
    const std::size_t size = scene.random.one_in(3) ? 70'000 : 3000;
    for (const std::string& payload : numbered(0, static_cast<int>(300'000 / size), size))
      scene.publish(publisher, {"big", payload, 1});
    for (const std::string& payload : small) named.send({payload});
  }

  void end_in_any_way() {
    const std::size_t way = scene_.random.below(3);
    way == 0 ? scene_.stop() : way == 1 ? scene_.kill() : scene_.cut_power();
  }
  void start() {
    const Result<> started = scene_.start();
    ASSERT_TRUE(started) << started.error().message;
    for (int round = 0; round < 1000 && !scene_.fabric().is_serving(); ++round)
      scene_.advance(10ms);
    ASSERT_TRUE(scene_.fabric().is_serving());
  }
  void restart_without_room() {
    end_in_any_way();
    scene_.drive().capacity = scene_.drive().used_bytes();
    start();
  }
  void expect_health(log::Health health) {
    scene_.advance(5s);
    EXPECT_EQ(scene_.fabric().storage_health(), health);
  }
  void expect_all_readable() {
    EXPECT_EQ(browse(scene_, named.stream.id).payloads(), small);
    EXPECT_THAT(scene_.subscriber("kept", 1).payloads(), ElementsAre("value"));
  }
  void expect_recovery() {
    expect_health(log::Health::well);
    EXPECT_THAT(scene_.drive().names(""), Each(::testing::EndsWith(".log")));
    EXPECT_THAT(scene_.drive().names("journal-1-"), IsEmpty());
    Client& publisher = scene_.connect();
    scene_.publish(publisher, {"t/a", small.emplace_back("after"), 1});
    EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0));
    scene_.drive().capacity = UINT64_MAX;
    survive_power_cut(scene_);
    expect_all_readable();
    scene_.reconnect(reader);
    EXPECT_EQ(reader.payloads(), small);
  }
  void delete_big() {
    change_directory(scene_, [&](stream::Directory& directory) { directory.streams.erase(big); });
  }

 private:
  Scenario& scene_;

 public:
  Named named{scene_, {}};
  Client& reader = scene_.connect_persistent();
  std::vector<std::string> small = numbered(0, static_cast<int>(scene_.random.between(1, 30)), 300);
  stream::StreamId big = 0;
};

TEST(FullStart, ServesWhatNeedsNoDiskAndRecoversOnceThereIsRoom) {
  simulate(with_short_cycles, [](Scenario& scene) {
    CrowdedDisk disk(scene);
    for (int start = 0; start < 2; ++start) {
      ASSERT_NO_FATAL_FAILURE(disk.restart_without_room());
      EXPECT_EQ(scene.fabric().storage_health(), log::Health::full);
      disk.expect_all_readable();
      EXPECT_EQ(disk.named.consumer().payloads(), disk.small);
      Client& watcher = scene.subscriber("live", 1);
      Client& publisher = scene.connect();
      for (const char* const topic : {"t/a", "live"}) scene.publish(publisher, {topic, "now", 1});
      EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0x97, 0));
      EXPECT_THAT(watcher.payloads(), ElementsAre("now"));
      disk.expect_health(log::Health::full);
    }
    EXPECT_THAT(scene.log(), Contains(AllOf(HasSubstr("No space left"), HasSubstr("until there"))));
    scene.drive().capacity = UINT64_MAX;
    disk.expect_recovery();
  });
}

TEST(FullStart, IsRelievedByDeletingAStream) {
  simulate(with_short_cycles, [](Scenario& scene) {
    CrowdedDisk disk(scene);
    ASSERT_NO_FATAL_FAILURE(disk.restart_without_room());
    disk.delete_big();
    disk.expect_recovery();
  });
}

TEST(FullStart, IsRelievedByRetention) {
  simulate(with_short_cycles, [](Scenario& scene) {
    CrowdedDisk disk(scene);
    ASSERT_NO_FATAL_FAILURE(disk.restart_without_room());
    stream::Stream smaller = stream_of(scene, disk.big);
    smaller.max_bytes = 64 * kKiB;
    put_stream(scene, smaller);
    disk.expect_recovery();
  });
}

TEST(FullStart, LosesNothingWhereverItsRecoveryIsCutOff) {
  simulate(60, with_short_cycles, [](Scenario& scene) {
    CrowdedDisk disk(scene);
    ASSERT_NO_FATAL_FAILURE(disk.restart_without_room());
    stream::Stream smaller = stream_of(scene, disk.big);
    smaller.max_bytes = 64 * kKiB;
    scene.random.one_in(2) ? disk.delete_big() : static_cast<void>(put_stream(scene, smaller));
    // Something else may take the room as it is made.
    if (scene.random.one_in(3)) scene.drive().capacity = 0;
    scene.drive().changes_left = scene.random.below(60);
    scene.advance(5s);
    scene.cut_power();
    scene.drive().changes_left = SIZE_MAX;
    scene.drive().capacity = scene.drive().used_bytes() + scene.random.below(8 * kKiB);
    ASSERT_NO_FATAL_FAILURE(disk.start());
    disk.expect_all_readable();
    scene.drive().capacity = UINT64_MAX;
    disk.expect_recovery();
  });
}

TEST(FullStart, OnAnotherNumberOfShardsSaysWhichNumberNeedsNoRoom) {
  simulate(3, with_short_cycles, [](Scenario& scene) {
    CrowdedDisk disk(scene);
    disk.end_in_any_way();
    scene.drive().capacity = 0;
    const std::size_t shards = scene.next_settings.shards++;
    EXPECT_THAT(scene.start().error().message, HasSubstr("--shards " + std::to_string(shards)));
    scene.next_settings.shards = shards;
    ASSERT_NO_FATAL_FAILURE(disk.start());
    disk.expect_all_readable();
  });
}

}  // namespace
}  // namespace switchyard::testing
