// The messages that the catalog rejects and the broker keeps.
#include "dataplane/admin/commands.h"
#include "dataplane/validation/quarantine_tasks.h"
#include "tests/sim/catalog_scene.h"

#include "dataplane/values/quarantine_entry.h"

namespace switchyard::testing {
namespace {

using ::testing::IsSupersetOf;

struct Kept {
  QuarantineBatch batch;
  durable::Serial id;
  std::string client_id;
  std::string topic;
  std::string payload;
};

std::vector<Kept> quarantined(Scenario& scene) {
  std::vector<QuarantineBatch> batches;
  for (std::size_t shard = 0; shard < scene.fabric().shards(); ++shard)
    scene.run_on(shard, query::quarantine_batches(batches));
  std::ranges::sort(batches);
  std::vector<Kept> all;
  for (const QuarantineBatch& batch : batches) {
    std::string bytes;
    std::optional<Error> error;
    scene.run_on(batch.shard, query::quarantined(batch.id, bytes, error));
    EXPECT_FALSE(error) << error->message;
    Bytes rest = bytes;
    for (QuarantineEntry entry; entry.take_from(rest);) {
      all.push_back({batch, entry.id, std::string(entry.client_id),
                     std::string(entry.message.topic), std::string(entry.message.payload)});
    }
  }
  return all;
}

std::vector<std::string> kept_payloads(Scenario& scene) {
  std::vector<std::string> payloads;
  for (const Kept& kept : quarantined(scene)) payloads.push_back(kept.payload);
  return payloads;
}

// The removal has yet to be committed.
std::optional<Error> discard(Scenario& scene, const Kept& kept) {
  std::optional<Error> error;
  const std::set<durable::Serial> ids{kept.id};
  scene.run_on(kept.batch.shard, command::remove_quarantined(kept.batch.id, ids, error));
  return error;
}

Client& old_client(Scenario& scene, bool is_clean = true) {
  put_event(scene, 1, "ship/{berth}");
  return scene.connect({.version = Version::v311, .clean_start = is_clean});
}

void crash_and_reshard(Scenario& scene) {
  scene.cut_power();
  scene.next_settings.shards = scene.random.between(1, 3);
  ASSERT_TRUE(scene.start());
  scene.settle();
}

TEST(Quarantine, KeepsWhatItAcknowledgedThroughPowerCutsAndAtQos2ExactlyOnce) {
  simulate(30, unchanged, [](Scenario& scene) {
    Client& client = old_client(scene, false);
    const int qos = static_cast<int>(scene.random.between(1, 2));
    const std::vector<std::string> payloads = numbered(0, 30, 300);
    for (std::size_t index = 0; index < payloads.size(); ++index) {
      client.publish({"ship/x", payloads[index], qos});
      if (index % 10 != 9) continue;
      for (std::uint64_t steps = scene.random.below(80); steps > 0; --steps) scene.step();
      crash_and_reshard(scene);
      scene.reconnect(client);
    }
    EXPECT_EQ(client.unacknowledged(), 0);
    crash_and_reshard(scene);
    EXPECT_THAT(kept_payloads(scene), IsSupersetOf(payloads));
    if (qos == 1) return;
    EXPECT_EQ(kept_payloads(scene), payloads);
  });
}

TEST(Quarantine, KeepsNothingAtQos0OrForAClientThatCanBeTold) {
  simulate([](Scenario& scene) {
    Client& old = old_client(scene);
    scene.publish(old, {"ship/x", "unanswered", 0});
    scene.publish(old, {"ship/1", "good", 1});
    scene.publish(scene.connect(), {"ship/x", "told", 1});
    EXPECT_THAT(quarantined(scene), IsEmpty());
    EXPECT_THAT(scene.drive().names("quarantine"), IsEmpty());
  });
}

TEST(Quarantine, AcknowledgesNothingPastItsQuotaUntilOneIsDiscarded) {
  const auto small = [](ShardSettings& settings) { settings.limits.max_quarantine_bytes = 3900; };
  simulate(small, [](Scenario& scene) {
    Client& client = old_client(scene, false);
    const int qos = static_cast<int>(scene.random.between(1, 2));
    const std::vector<std::string> payloads = numbered(0, 4, 1000);
    for (const std::string& payload : payloads) scene.publish(client, {"ship/x", payload, qos});
    EXPECT_FALSE(client.is_connected());
    EXPECT_EQ(client.unacknowledged(), 1);
    crash_and_reshard(scene);
    scene.reconnect(client);
    EXPECT_EQ(client.unacknowledged(), 1);

    EXPECT_FALSE(discard(scene, quarantined(scene).at(1)));
    scene.reconnect(client);
    EXPECT_EQ(client.unacknowledged(), 0);
    EXPECT_THAT(kept_payloads(scene), ElementsAre(payloads[0], payloads[2], payloads[3]));
  });
}

TEST(Quarantine, AcknowledgesNothingThatAFullOrFailedDiskDidNotTake) {
  const auto unprepared = [](ShardSettings& settings) { settings.storage.prepare_bytes = 0; };
  simulate(unprepared, [](Scenario& scene) {
    Client& client = old_client(scene);
    scene.publish(client, {"ship/x", "before", 1});
    if (scene.random.one_in(2)) {
      scene.drive().capacity = scene.drive().used_bytes();
    } else {
      scene.drive().fails_next_sync = true;
    }
    scene.publish(client, {"ship/x", "during", static_cast<int>(scene.random.between(1, 2))});
    EXPECT_FALSE(client.is_connected());
    EXPECT_EQ(client.unacknowledged(), 1);
    EXPECT_THAT(kept_payloads(scene), ElementsAre("before"));
  });
}

TEST(Quarantine, ACrashDuringARemovalLosesNoOtherAndTheLastRemovalLeavesNoFile) {
  simulate([](Scenario& scene) {
    scene.network().splits = false;
    Client& client = old_client(scene);
    std::vector<std::string> expected = numbered(0, 7, Quarantine::kBatchBytes / 4);
    scene.publish_each(client, "ship/x", expected, 1);
    while (!expected.empty()) {
      const std::vector<Kept> all = quarantined(scene);
      const Kept& victim = all.at(scene.random.below(all.size()));
      EXPECT_FALSE(discard(scene, victim));
      bool is_committed = false;
      if (scene.random.one_in(2)) scene.run_on(victim.batch.shard, command::commit(is_committed));
      crash_and_reshard(scene);
      const std::vector<std::string> left = kept_payloads(scene);
      if (is_committed || left != expected) std::erase(expected, victim.payload);
      ASSERT_TRUE(left == expected);
    }
    scene.advance(1s);
    EXPECT_EQ(scene.total(Stat::quarantine_bytes), 0);
    EXPECT_THAT(scene.drive().names("quarantine"), IsEmpty());
  });
}

TEST(Quarantine, KeepsAWillThatIsRejectedWhenItIsDue) {
  simulate([](Scenario& scene) {
    Client& client = scene.connect({.id = "pump", .will = Letter{"ship/x", "gone", 1}});
    put_event(scene, 1, "ship/{berth}");
    scene.drop(client);
    const std::vector<Kept> all = quarantined(scene);
    ASSERT_THAT(all, SizeIs(1));
    EXPECT_EQ(std::tie(all[0].client_id, all[0].topic, all[0].payload),
              std::tuple("pump", "ship/x", "gone"));
  });
}

TEST(Quarantine, KeepsWhatAViewMakesOfAnEventOrRefusesItsPublisher) {
  const auto small = [](ShardSettings& settings) { settings.limits.max_quarantine_bytes = 1500; };
  for (const char* spec : {"map ?in/ to ship/<path(1)>",
                           "map ?in/ to ship/<path(1)> throttle to 9 updates every 1 seconds"}) {
    simulate(4, small, [&](Scenario& scene) {
      put_event(scene, 1, "ship/{berth}");
      put_view(scene, 1, spec);
      Client& client = scene.connect();
      const std::vector<std::string> payloads = numbered(0, 2, 1000);
      for (const std::string& payload : payloads) scene.publish(client, {"in/x", payload, 1});
      EXPECT_THAT(client.reasons(PacketType::puback), ElementsAre(0, 0x97));
      crash_and_reshard(scene);
      EXPECT_THAT(kept_payloads(scene), ElementsAre(payloads[0]));
    });
  }
}

}  // namespace
}  // namespace switchyard::testing
