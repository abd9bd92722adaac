// A disk that fills up, fails a sync, flips a bit or loses the end of a file.
#include "tests/sim/stream_scene.h"

namespace switchyard::testing {
namespace {

using ::testing::Not;

void unprepared(ShardSettings& settings) { settings.storage.prepare_bytes = 0; }

// Each kind of message that is bound for the disk, and one that is not.
struct EachKind {
  explicit EachKind(Scenario& given)
      : scene(given), id(put_stream(scene, stream_on({"recorded"}))) {
    scene.drop(scene.subscribe(reader, {"queued"}, 1));
  }

  std::vector<int> answers(const std::string& payload) {
    Client& publisher = scene.connect();
    scene.publish(publisher, {"recorded", payload, 1});
    scene.publish(publisher, {"queued", payload, 1});
    scene.publish(publisher, {"kept", payload, 1, true});
    scene.publish(publisher, {"live", payload, 1});
    return publisher.reasons(PacketType::puback);
  }

  Scenario& scene;
  stream::StreamId id;
  Client& reader = scene.connect_persistent();
  Client& watcher = scene.subscriber("live", 1);
};

TEST(FullDisk, RefusesWhatIsBoundForItAndRecoversByItself) {
  simulate(unprepared, [](Scenario& scene) {
    EachKind traffic(scene);
    Client& exact = scene.connect_persistent();
    Client& subscriber = scene.connect_persistent();
    EXPECT_THAT(traffic.answers("before"), Each(0));
    scene.drive().capacity = scene.drive().used_bytes();
    EXPECT_THAT(traffic.answers("during"), ElementsAre(0x97, 0x97, 0x97, 0));
    EXPECT_EQ(scene.fabric().storage_health(), log::Health::full);
    EXPECT_THAT(scene.log(),
                Contains(AllOf(HasSubstr("cannot write log/"), HasSubstr("No space left"))));

    Client& old = scene.connect({.version = Version::v311});
    scene.publish(old, {"recorded", "old", 1});
    EXPECT_FALSE(old.is_connected());
    EXPECT_THAT(old.reasons(PacketType::puback), IsEmpty());
    scene.publish(exact, {"live", "exact", 2});
    EXPECT_THAT(exact.reasons(PacketType::pubrec), ElementsAre(0x97));
    EXPECT_THAT(scene.subscribe(subscriber, {"new"}, 1).reasons(PacketType::suback),
                Not(Contains(1)));

    scene.drive().capacity = UINT64_MAX;
    scene.advance(1s);
    EXPECT_EQ(scene.fabric().storage_health(), log::Health::well);
    EXPECT_THAT(traffic.answers("after"), Each(0));
    EXPECT_THAT(traffic.watcher.payloads(), ElementsAre("before", "during", "after"));
    survive_power_cut(scene);
    scene.reconnect(traffic.reader);
    for (const auto& payloads : {traffic.reader.payloads(), browse(scene, traffic.id).payloads()})
      EXPECT_THAT(payloads, AllOf(Contains("before"), Contains("after")));
  });
}

TEST(FullDisk, AdmitsPersistentClientsUntilSixteenMebibytesOfChangesWait) {
  const auto alone = [](ShardSettings& settings) {
    unprepared(settings);
    settings.shards = 1;
  };
  simulate(1, alone, [](Scenario& scene) {
    constexpr std::size_t kIdBytes = 60'000;
    scene.network().splits = false;
    scene.drive().capacity = scene.drive().used_bytes();
    std::optional<Reason> answer = Reason::success;
    std::size_t tried = 0;
    for (const std::string& id : numbered(0, 300, kIdBytes)) {
      if (answer != Reason::success) break;
      answer = scene.connect({.id = id, .clean_start = false, .properties = expiry(600)}).connack;
      ++tried;
    }
    EXPECT_EQ(answer, Reason::quota_exceeded);
    EXPECT_NEAR(static_cast<double>(tried), 16.0 * kMiB / kIdBytes, 3);
  });
}

TEST(FullDisk, IsRelievedByDeletingAStream) {
  simulate(
      [](ShardSettings& settings) {
        settings.storage = {.cycle_bytes = 16 * kKiB, .prepare_bytes = 8 * kKiB};
      },
      [](Scenario& scene) {
        const stream::StreamId id = put_stream(scene, stream_on({"big"}));
        Client& publisher = scene.connect();
        scene.drive().capacity = 600 * kKiB;
        // Large messages go straight to the partition's file, and small ones by the journal.
        const std::size_t size = scene.random.one_in(2) ? 1000 : 100'000;
        for (const std::string& payload : numbered(0, static_cast<int>(700'000 / size), size))
          scene.publish(publisher, {"big", payload, 1});
        ASSERT_EQ(scene.fabric().storage_health(), log::Health::full);
        change_directory(scene, [&](stream::Directory& directory) { directory.streams.erase(id); });
        scene.advance(2s);
        EXPECT_EQ(scene.fabric().storage_health(), log::Health::well);
        EXPECT_THAT(scene.drive().names("stream"), IsEmpty());
      });
}

TEST(FailedSync, EndsStoringUntilARestart) {
  simulate([](Scenario& scene) {
    EachKind traffic(scene);
    Client& publisher = scene.connect();
    scene.publish(publisher, {"recorded", "before", 1});
    scene.drive().fails_next_sync = true;
    scene.publish(publisher, {"recorded", "doubtful", 1});
    scene.advance(5s);
    scene.publish(publisher, {"recorded", "after", 1});
    scene.publish(publisher, {"live", "passes", 1});
    EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0, 0x97, 0x97, 0));
    EXPECT_EQ(scene.fabric().storage_health(), log::Health::failed);
    EXPECT_THAT(scene.log(), Contains(HasSubstr("cannot sync log/journal-")));
    EXPECT_THAT(traffic.watcher.payloads(), ElementsAre("passes"));
    survive_power_cut(scene);
    EXPECT_THAT(browse(scene, traffic.id).payloads(), ElementsAre("before"));
    EXPECT_THAT(traffic.answers("again"), ElementsAre(0, 0, 0, 0x10));
  });
}

TEST(FailedSync, LeavesAQos2MessageInDoubtAndItsRepeatIsNotDoubled) {
  simulate(unprepared, [](Scenario& scene) {
    const stream::StreamId id = put_stream(scene, stream_on({"t"}));
    Client& publisher = scene.connect_persistent();
    scene.drive().fails_next_sync = true;
    scene.publish(publisher, {"t", "once", 2});
    EXPECT_THAT(publisher.reasons(PacketType::pubrec), IsEmpty());
    EXPECT_THAT(publisher.reasons(PacketType::disconnect), ElementsAre(0x97));
    scene.kill();
    start_again(scene);
    scene.reconnect(publisher);
    EXPECT_EQ(publisher.unacknowledged(), 0);
    EXPECT_THAT(browse(scene, id).payloads(), ElementsAre("once"));
  });
}

// Ten messages in ten frames.
stream::StreamId record_ten(Scenario& scene) {
  const stream::StreamId id = put_stream(scene, stream_on({"t"}));
  Client& publisher = scene.connect();
  for (const std::string& digit : numbered(0, 10))
    scene.publish(publisher, {"t", "payload " + digit, 1});
  return id;
}

// Returns the file that held the text.
std::string flip_bit_in(Scenario& scene, Bytes prefix, Bytes text) {
  std::string damaged;
  for (const std::string& file : scene.drive().names(prefix)) {
    scene.drive().tamper(file, [&](std::string& bytes) {
      if (const std::size_t at = bytes.find(text); at != Bytes::npos) {
        bytes[at] ^= 4;
        damaged = file;
      }
    });
  }
  return damaged;
}

std::string refusal_to_start(Scenario& scene) {
  const Result<> started = scene.start();
  return started ? "it started" : started.error().message;
}

TEST(FlippedBit, InAPartitionStopsItsReadersThereAndIsNamed) {
  simulate([](Scenario& scene) {
    const stream::StreamId id = record_ten(scene);
    scene.stop();
    const std::string file = flip_bit_in(scene, "stream", "payload 3");
    start_again(scene);
    EXPECT_THAT(browse(scene, id).payloads(), ElementsAre("payload 0", "payload 1", "payload 2"));
    const Page rest = browse(scene, id, 0, 3);
    EXPECT_THAT(rest.messages, IsEmpty());
    EXPECT_THAT(rest.error, HasSubstr(file + " is damaged at offset 223"));
    EXPECT_THAT(scene.log(), Contains(rest.error));
  });
}

TEST(FlippedBit, InABacklogIsNeitherDeliveredNorSkipped) {
  simulate([](ShardSettings& settings) { settings.limits.max_queue_bytes = 100; },
           [](Scenario& scene) {
             Client& reader = scene.subscribe(scene.connect_persistent(), {"t"}, 1);
             scene.drop(reader);
             record_ten(scene);
             scene.stop();
             const std::string file = flip_bit_in(scene, "backlog", "payload 3");
             start_again(scene);
             scene.reconnect(reader);
             EXPECT_THAT(reader.payloads(), ElementsAre("payload 0", "payload 1", "payload 2"));
             EXPECT_THAT(scene.log(), Contains(HasSubstr(file + " is damaged at offset")));
           });
}

TEST(FlippedBit, InTheJournalOrTheStateRefusesTheStart) {
  for (const Bytes kind : {"journal", "state"}) {
    simulate([&](Scenario& scene) {
      scene.publish(scene.connect(), {"kept", "value", 1, true});
      record_ten(scene);
      kind == "state" ? scene.stop() : scene.kill();
      const std::string file = flip_bit_in(scene, kind, kind == "state" ? "value" : "payload 3");
      EXPECT_THAT(refusal_to_start(scene), HasSubstr(file + " is damaged at offset"));
    });
  }
}

TEST(CutFile, AtTheJournalsEndIsATornTail) {
  simulate(unprepared, [](Scenario& scene) {
    const stream::StreamId id = record_ten(scene);
    scene.kill();
    for (const std::string& file : scene.drive().names("journal")) {
      scene.drive().tamper(file, [](std::string& bytes) {
        if (bytes.ends_with("payload 9")) bytes.pop_back();
      });
    }
    start_again(scene);
    EXPECT_THAT(scene.log(), Contains(HasSubstr("cut off a torn tail of log/journal-")));
    scene.publish(scene.connect(), {"t", "next", 1});
    EXPECT_THAT(browse(scene, id, 0, 8).payloads(), ElementsAre("payload 8", "next"));
  });
}

TEST(CutFile, ThatWasSyncedRefusesTheStart) {
  simulate([](Scenario& scene) {
    record_ten(scene);
    scene.stop();
    const std::string file = scene.drive().names("stream").at(0);
    scene.drive().tamper(file, [](std::string& bytes) { bytes.resize(300); });
    EXPECT_THAT(refusal_to_start(scene), HasSubstr(file + " is damaged at offset 300"));
    scene.drive().remove(file);
    EXPECT_THAT(refusal_to_start(scene), AllOf(HasSubstr(file), HasSubstr("missing")));
  });
}

TEST(LogFolder, OfAStreamThatTheStoreNeverHadIsNotDeleted) {
  simulate([](Scenario& scene) {
    const stream::StreamId id = record_ten(scene);
    scene.stop();
    const auto directory =
        std::exchange(scene.next_settings.directory, std::make_shared<stream::Directory>());
    EXPECT_THAT(refusal_to_start(scene), HasSubstr("control.db"));
    scene.next_settings.directory = directory;
    start_again(scene);
    EXPECT_THAT(browse(scene, id).messages, SizeIs(10));
  });
}

}  // namespace
}  // namespace switchyard::testing
