// What an MQTT client sees of a named subscription.
#include "tests/sim/named_scene.h"

namespace switchyard::testing {
namespace {

TEST(NamedConsuming, EachSubscriptionKeepsItsOwnCopyWhileNobodyIsConnected) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {});
    named.send(numbered(0, 3));
    named.add("late", {.start = {3}});
    named.add("early", {.start = {0}});
    scene.advance(2s);
    named.send(numbered(3, 5));
    EXPECT_EQ(named.gauge().backlog.get(), 5);
    const auto stored = std::chrono::milliseconds(named.gauge().oldest_unacknowledged_ms.get());
    EXPECT_GT(scene.shard(0).runtime.wall_of(scene.now()) - WallTime(stored), 2s);
    EXPECT_EQ(named.consumer().payloads(), numbered(0, 5));
    EXPECT_EQ(scene.subscriber("$sub/s/t/early", 1).payloads(), numbered(0, 5));
    EXPECT_EQ(scene.subscriber("$sub/s/t/late", 1).payloads(), numbered(3, 5));
    const stream::SubscriptionGauge& gauge = named.gauge();
    EXPECT_EQ(gauge.backlog.get() + gauge.oldest_unacknowledged_ms.get(), 0);
    EXPECT_EQ(gauge.consumers.get(), 1);
    EXPECT_EQ(gauge.acknowledged.get(), 5);
  });
}

TEST(NamedConsuming, AMessageKeepsItsTopicAndPropertiesAndGainsItsPlace) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {}, 12);
    named.send({"first"}, "foobar");
    const std::string own =
        user_property("key", "foobar") + u32_property(PropertyId::message_expiry, 60);
    scene.publish(named.producer(), {"t/b", "second", 0, true, own});
    scene.advance(10'500ms);
    Client& client = scene.subscribe(scene.connect(), {Named::kFilter}, 2, subscription_id(9));
    EXPECT_THAT(client.reasons(PacketType::suback), ElementsAre(1));
    EXPECT_EQ(client.answers.back().letters_before, 0);
    ASSERT_THAT(client.payloads(), ElementsAre("first", "second"));
    const Letter& second = client.letters[1];
    EXPECT_EQ(std::tuple(second.topic, second.qos, second.retain), std::tuple("t/b", 1, false));
    EXPECT_EQ(second.properties,
              user_property("key", "foobar") + u32_property(PropertyId::message_expiry, 50) +
                  user_property("partition", "6") + user_property("offset", "1") +
                  user_property("attempt", "1") + subscription_id(9));
    scene.drop(client);
    Client& old = named.consumer({.version = Version::v311});
    named.send({"third"}, "foobar");
    EXPECT_THAT(old.payloads(), ElementsAre("third"));
  });
}

TEST(NamedConsuming, RefusesAnUnknownNameAndASecondExclusiveConsumer) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.type = Type::exclusive});
    Client& first = named.consumer();
    Client& second = scene.subscribe(
        scene.connect(), {"$sub/s/t/no", Named::kFilter, "a", "$sub/s/t", "$sub/#", "$sub/"}, 1);
    EXPECT_THAT(second.reasons(PacketType::suback), ElementsAre(0x8F, 0x97, 1, 0x8F, 0x8F, 0x8F));
    EXPECT_THAT(named.consumer({.version = Version::v311}).reasons(PacketType::suback),
                ElementsAre(0x80));
    EXPECT_THAT(scene.subscribe(first, {Named::kFilter}, 1).reasons(PacketType::suback),
                ElementsAre(1, 1));
    scene.drop(first);
    named.send({"a"});
    scene.advance(2s);
    EXPECT_THAT(second.letters, IsEmpty());
    EXPECT_THAT(scene.subscribe(second, {Named::kFilter}, 1).payloads(), ElementsAre("a"));
  });
}

TEST(NamedConsuming, ANameIsNeverASmartFilter) {
  const auto smart = [](ShardSettings& settings) {
    settings.listeners[0].wildcards = matcher::Dialect::smart;
  };
  simulate(1, smart, [](Scenario& scene) {
    const Named named(scene, {});
    const Client& client =
        scene.subscribe(scene.connect(), {"$sub/s/t/*", "$sub/>", Named::kFilter}, 1);
    EXPECT_THAT(client.reasons(PacketType::suback), ElementsAre(0x8F, 0x8F, 1));
  });
}

TEST(NamedConsuming, QosZeroAcknowledgesOnSending) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {});
    Client& client = scene.connect({.properties = receive_maximum(2)});
    scene.subscribe(client, {Named::kFilter}, 0);
    named.send(numbered(0, 20));
    EXPECT_EQ(client.payloads(), numbered(0, 20));
    EXPECT_EQ(client.letters[0].qos, 0);
    EXPECT_EQ(named.gauge().backlog.get(), 0);
  });
}

TEST(NamedConsuming, PermissionOnTheNameGrantsAllItHoldsAndIsCheckedAgain) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {});
    Guard guard(scene);
    guard.add("worker", reader_of({Named::kFilter}));
    guard.add("stranger", reader_of({"t/#"}));
    Client& stranger =
        scene.subscribe(guard.log_in("stranger"), {Named::kFilter, "$sub/s/t/no"}, 1);
    EXPECT_THAT(stranger.reasons(PacketType::suback), ElementsAre(0x87, 0x87));
    Client& worker = guard.log_in("worker", {.properties = receive_maximum(1)});
    worker.acknowledges = false;
    scene.subscribe(worker, {Named::kFilter}, 1);
    named.send({"a", "b", "c"});
    guard.set_profile("worker", reader_of({"$sub/s/#"}));
    named.answer(worker, 0);
    guard.set_profile("worker", reader_of({"t/#"}));
    named.answer(worker, 1);
    EXPECT_THAT(worker.payloads(), ElementsAre("a", "b"));
    EXPECT_EQ(named.gauge().consumers.get(), 0);
    guard.set_profile("worker", reader_of({Named::kFilter}));
    EXPECT_THAT(worker.payloads(), ElementsAre("a", "b", "c"));
    EXPECT_THAT(attributes(worker, "attempt"), Each("1"));
  });
}

TEST(NamedConsuming, ARefusedMessageComesAgainAfterABackoffThatDoublesForEver) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.least_retry = 1s, .most_retry = 3s});
    Client& client = named.holder();
    named.send({"a"});
    for (const Duration backoff : {1s, 2s, 3s, 3s, 3s, 3s}) {
      const std::size_t before = client.letters.size();
      named.refuse_last(client);
      scene.advance(backoff - 1ms);
      EXPECT_EQ(client.letters.size(), before);
      scene.advance(40ms);
      ASSERT_EQ(client.letters.size(), before + 1);
      EXPECT_FALSE(client.letters.back().duplicate);
    }
    EXPECT_THAT(attributes(client, "attempt"), ElementsAre("1", "2", "3", "4", "5", "6", "7"));
    EXPECT_EQ(named.gauge().redeliveries.get(), 6);
  });
}

TEST(NamedConsuming, AnExpiredDeliveryKeepsItsSlotAndTheLastOneDisconnects) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.ack_deadline = 2s, .least_retry = 1s, .most_retry = 1s});
    Client& client = named.holder({.properties = receive_maximum(2)});
    Client& ordinary = scene.subscriber("t/#", 1);
    ordinary.acknowledges = false;
    named.send({"a"});
    scene.advance(3100ms);
    named.send({"b"});
    EXPECT_THAT(client.payloads(), ElementsAre("a", "a"));
    named.answer(client, 0);
    EXPECT_THAT(client.payloads(), ElementsAre("a", "a", "b"));
    EXPECT_EQ(named.gauge().backlog.get(), 2);
    scene.advance(1650ms);
    EXPECT_TRUE(client.is_connected());
    scene.advance(100ms);
    EXPECT_THAT(client.reasons(PacketType::disconnect), ElementsAre(0x97));
    EXPECT_EQ(scene.total(CloseCause::consumer_stalled), 1);
    scene.advance(1100ms);
    EXPECT_THAT(attributes(named.consumer(), "attempt"), UnorderedElementsAre("3", "2"));
    EXPECT_THAT(ordinary.payloads(), ElementsAre("a", "b"));
  });
}

TEST(NamedConsuming, APersistentSessionResumesAndItsLostDeliveriesComeAsNewOnes) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {});
    Client& client = named.holder(lasting());
    named.send({"a"});
    scene.drop(client);
    named.send({"b"});
    EXPECT_EQ(named.gauge().consumers.get(), 0);
    client.acknowledges = true;
    scene.reconnect(client);
    scene.advance(1s);
    EXPECT_THAT(client.payloads(), ElementsAre("a", "b", "a"));
    EXPECT_THAT(attributes(client, "attempt"), ElementsAre("1", "1", "2"));
    EXPECT_FALSE(client.letters.back().duplicate);

    scene.advance(1s);
    named.restart(true);
    named.send({"c"});
    scene.reconnect(client);
    EXPECT_THAT(client.payloads(), ElementsAre("a", "b", "a", "c"));
  });
}

TEST(NamedConsuming, AResumedSessionWaitsForAnExclusiveSubscriptionToBeFree) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.type = Type::exclusive});
    Client& first = named.consumer(lasting());
    scene.reconnect(first);
    named.send({"a"});
    scene.drop(first);
    Client& second = named.consumer();
    scene.reconnect(first);
    named.send({"b"});
    scene.drop(second);
    named.send({"c"});
    scene.advance(1100ms);
    EXPECT_THAT(first.payloads(), ElementsAre("a", "c"));
    EXPECT_THAT(second.payloads(), ElementsAre("b"));
  });
}

TEST(NamedConsuming, UnsubscribingHandsBackOnlyWhatWasNotSent) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {});
    Client& client =
        scene.subscribe(named.holder({.properties = receive_maximum(2)}), {"other"}, 1);
    scene.publish(named.producer(), {"other", "takes a slot", 1});
    named.send({"a", "b"});
    client.unsubscribe({Named::kFilter});
    scene.settle();
    named.answer(client, 1);
    Client& other = named.consumer();
    scene.advance(2s);
    EXPECT_THAT(client.payloads(), ElementsAre("takes a slot", "a"));
    EXPECT_THAT(other.payloads(), ElementsAre("b"));
    EXPECT_THAT(attributes(other, "attempt"), ElementsAre("1"));
  });
}

TEST(NamedConsuming, AFullQueueNeverEvictsALease) {
  const auto evicting = [](ShardSettings& settings) {
    settings.limits.overflow = Overflow::drop_oldest;
    settings.limits.max_queue_bytes = 8 * kKiB;
  };
  simulate(kNamedSeeds, evicting, [](Scenario& scene) {
    Named named(scene, {.type = Type::exclusive});
    Client& client =
        scene.subscribe(named.holder({.properties = receive_maximum(2)}), {"other"}, 1);
    scene.publish_each(named.producer(), "other", {"1", "2"}, 1);
    named.send({"a", "b"});
    scene.publish_each(named.producer(), "other", numbered(0, 100, 500), 1);
    EXPECT_EQ(named.gauge().delivered.get(), 2);
    EXPECT_GT(scene.total(DropCause::queue_full), 80);
    named.answer(client, 0);
    named.answer(client, 1);
    EXPECT_THAT(client.payloads(), ElementsAre("1", "2", "a", "b"));
  });
}

TEST(NamedConsuming, DeletingASubscriptionEndsItsConsumersAndWhatItStored) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.dead_letter = dead_letter("dead", 1)});
    Client& away = named.consumer(lasting());
    scene.drop(away);
    Client& client = named.holder();
    named.send({"a", "b"});
    named.refuse_last(client);
    const stream::SubscriptionId id = named.id();
    Shard& owner = scene.shard(stream::owner_of(id, scene.fabric().shards()));
    ASSERT_TRUE(!owner.persistence.metadata.find(id).empty() &&
                owner.persistence.commits.storage.find(dead_letters_of(id)));
    named.stream.subscriptions.clear();
    named.add("sub", {});
    scene.reconnect(away);
    EXPECT_THAT(client.reasons(PacketType::disconnect), ElementsAre(0x98));
    EXPECT_THAT(away.letters, IsEmpty());
    EXPECT_TRUE(owner.persistence.metadata.find(id).empty() &&
                !owner.persistence.commits.storage.find(dead_letters_of(id)));
    EXPECT_THAT(named.consumer().payloads(), ElementsAre("a", "b"));
  });
}

TEST(NamedConsuming, SkipsWhatItsTopicsAndFilterDoNotSelectAndWhatHasExpired) {
  simulate_named([](Scenario& scene) {
    const auto filter = [](Bytes text) {
      return std::get<0>(stream::AttributeFilter::parse(text));
    };
    stream::Subscription selective{.filter = filter(R"(attributes.action != "idle")")};
    EXPECT_FALSE(selective.topics.add("t/eu/>") || selective.topics.add("!t/eu/test/>"));
    Named named(scene, selective);
    for (const Letter& letter : std::vector<Letter>{
             {"t/eu/1", "kept", 1},
             {"t/us/1", "other topic", 1},
             {"t/eu/test/1", "excepted", 1},
             {"t/eu/1", "filtered", 1, false, user_property("action", "idle")},
             {"t/eu/1", "expired", 1, false, u32_property(PropertyId::message_expiry, 1)},
             {"t/eu/1", "filtered later", 1, false, user_property("action", "later")}})
      scene.publish(named.producer(), letter);
    EXPECT_EQ(named.gauge().backlog.get(), 3);
    named.change([&](auto& changed) { changed.filter = filter("NOT attributes:action"); });
    scene.advance(1s);
    EXPECT_THAT(named.consumer().payloads(), ElementsAre("kept"));
    EXPECT_EQ(scene.total(DropCause::expired), 1);
    EXPECT_EQ(named.gauge().backlog.get(), 0);
  });
}

}  // namespace
}  // namespace switchyard::testing
