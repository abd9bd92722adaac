#include "tests/sim/scenario.h"

namespace switchyard::testing {
namespace {

Letter will_after(std::uint32_t seconds) {
  return {"will", "gone", 1, false, u32_property(PropertyId::will_delay, seconds)};
}

TEST(Connect, PacketsRightBehindItAndRightBeforeACloseAreAllHandled) {
  simulate([](Scenario& scene) {
    Client& subscriber = scene.subscriber("t");
    for (const bool says_goodbye : {true, false}) {
      Client& client = scene.add_client(
          {.id = std::to_string(scene.random.next()), .will = Letter{"t", "will"}});
      client.connect();
      client.subscribe({"other"});
      client.publish({"t", "1", 1, true});
      client.publish({"t", "2", 2});
      says_goodbye ? client.disconnect() : client.drop();
      scene.settle();
    }
    EXPECT_THAT(subscriber.payloads(), ElementsAre("1", "2", "1", "2", "will"));
  });
}

TEST(Connect, IsRefusedWithTheReasonOfTheClientsVersion) {
  struct Row {
    Client::Options options;
    Reason reason;
  };
  const std::string method =
      mqtt::Writer().u8(PropertyId::authentication_method).counted("x").bytes();
  const Row rows[] = {
      {{.version = Version::v311, .clean_start = false}, Reason::client_identifier_not_valid},
      {{.version = Version::v31}, Reason::client_identifier_not_valid},
      {{.id = "a", .version = Version{6}}, Reason::unsupported_protocol_version},
      {{.id = "a", .properties = method}, Reason::bad_authentication_method},
      {{.id = "a", .properties = receive_maximum(0)}, Reason::protocol_error},
      {{.id = "a", .will = Letter{"$SYS/x"}}, Reason::not_authorized},
      {{.id = "a", .will = Letter{"a/#"}}, Reason::topic_name_invalid},
  };
  simulate([&](Scenario& scene) {
    for (const Row& row : rows) {
      Client& client = scene.add_client(row.options);
      scene.reconnect(client);
      EXPECT_EQ(client.connack, row.reason);
      EXPECT_TRUE(client.wire().broker_closed);
    }
  });
}

TEST(Connect, NeverSendsAConnackLargerThanTheClientTakes) {
  simulate([](Scenario& scene) {
    for (std::uint32_t size = 1; size < 20; ++size) {
      Client& client =
          scene.connect({.properties = u32_property(PropertyId::maximum_packet_size, size)});
      EXPECT_EQ(client.is_connected(), size >= 16) << size;
    }
  });
}

TEST(Connect, AnAssignedIdResumesItsSession) {
  simulate([](Scenario& scene) {
    Client& client = scene.add_client({.properties = expiry(60)});
    scene.reconnect(client);
    client.options.id =
        mqtt::find_property(client.answers[0].properties, PropertyId::assigned_client_identifier)
            .text;
    client.options.clean_start = false;
    scene.reconnect(client);
    EXPECT_TRUE(client.session_present);
  });
}

TEST(Connect, MustComeWithinTenSeconds) {
  simulate([](Scenario& scene) {
    Client& client = scene.add_client({});
    client.open_without_connect();
    scene.advance(9s);
    client.send("\x10\x7F");
    scene.advance(900ms);
    EXPECT_FALSE(client.wire().broker_finished);
    scene.advance(200ms);
    EXPECT_TRUE(client.wire().broker_closed);
    EXPECT_EQ(scene.total(CloseCause::connect_timeout), 1);
  });
}

TEST(KeepAlive, EndsASilentClientAtOneAndAHalfPeriods) {
  simulate([](Scenario& scene) {
    Client& watcher = scene.subscriber("will");
    Client& client = scene.connect({.keep_alive_seconds = 100, .will = will_after(0)});
    scene.advance(149s);
    client.send(mqtt::kPingreq);
    scene.advance(149900ms);
    EXPECT_TRUE(client.is_connected());
    scene.advance(200ms);
    EXPECT_THAT(client.reasons(PacketType::disconnect), ElementsAre(0x8D));
    EXPECT_THAT(watcher.payloads(), ElementsAre("gone"));
  });
}

TEST(KeepAlive, IsCappedForMqtt5Alone) {
  simulate(
      [](ShardSettings& settings) { settings.limits.max_keep_alive_seconds = 2; },
      [](Scenario& scene) {
        Client& modern = scene.connect();
        Client& old = scene.connect({.version = Version::v311});
        EXPECT_EQ(
            mqtt::find_property(modern.answers[0].properties, PropertyId::server_keep_alive).number,
            2);
        scene.advance(4s);
        EXPECT_FALSE(modern.is_connected());
        EXPECT_TRUE(old.is_connected());
      });
}

TEST(Takeover, PublishesTheOldWillOnce) {
  simulate([](Scenario& scene) {
    Client& watcher = scene.subscriber("will");
    Client& old = scene.connect({.id = "twin", .properties = expiry(60), .will = will_after(0)});
    Client& fresh = scene.connect({.id = "twin", .clean_start = scene.random.one_in(2)});
    EXPECT_THAT(old.reasons(PacketType::disconnect), ElementsAre(0x8E));
    EXPECT_EQ(fresh.session_present, !fresh.options.clean_start);
    scene.drop(fresh);
    EXPECT_THAT(watcher.payloads(), ElementsAre("gone"));
  });
}

TEST(Takeover, FirstHandlesWhatAHeldClientSentBeforeItsDisconnect) {
  const auto holding = [](ShardSettings& settings) {
    settings.limits.overflow = Overflow::hold_publishers;
    settings.limits.max_queue_bytes = 4 * kKiB;
  };
  simulate(holding, [](Scenario& scene) {
    Client& slow = scene.subscriber("#");
    slow.reads = false;
    slow.wire().window_bytes = 100;
    Client& client = scene.connect({.will = will_after(0)});
    for (const std::string& payload : numbered(0, 50, 500)) scene.publish(client, {"t", payload});
    client.disconnect();
    scene.settle();
    scene.reconnect(client);
    slow.reads = true;
    scene.settle();
    EXPECT_TRUE(slow.payloads() == numbered(0, 50, 500));
  });
}

TEST(Disconnect, WaitsForTheAcknowledgementsOfWhatCameBefore) {
  simulate([](Scenario& scene) {
    Client& client = scene.connect();
    for (const std::string& topic : numbered(0, 5)) client.publish({topic, "x", 1, true});
    client.send(mqtt::kNormalDisconnect);
    scene.settle();
    EXPECT_EQ(client.unacknowledged(), 0);
    EXPECT_TRUE(client.wire().broker_closed);
  });
}

TEST(Shutdown, TellsALateConnectThatTheServerIsUnavailable) {
  simulate([](Scenario& scene) {
    Client& slow = scene.subscriber("t", 1);
    slow.reads = false;
    slow.wire().window_bytes = 1;
    scene.publish(scene.connect(), {"t", "keeps its shard draining", 1});
    std::vector<Client*> late(6);
    for (Client*& client : late) (client = &scene.add_client({}))->open_without_connect();
    scene.settle();
    scene.fabric().begin_shutdown();
    scene.settle();
    for (Client* client : late) {
      if (!client->wire().broker_finished)
        client->send(mqtt::encode_connect({Version::v5, "late"}));
      scene.settle();
      EXPECT_EQ(client->connack.value_or(Reason::server_unavailable), Reason::server_unavailable);
      EXPECT_TRUE(client->connack || scene.fabric().shards() > 1);
    }
    scene.advance(3s);
    EXPECT_TRUE(scene.fabric().has_shut_down());
  });
}

TEST(Will, WaitsForItsDelayOrTheSessionsEndWhicheverIsFirst) {
  struct Row {
    std::uint32_t delay;
    std::uint32_t expiry;
    Duration due;
  };
  simulate([](Scenario& scene) {
    for (const Row row : {Row{5, 100, 5s}, Row{100, 3, 3s}, Row{4, 4, 4s}}) {
      Client& watcher = scene.subscriber("will");
      scene.drop(scene.connect({.properties = expiry(row.expiry), .will = will_after(row.delay)}));
      scene.advance(row.due - 50ms);
      EXPECT_THAT(watcher.letters, IsEmpty());
      scene.advance(100ms);
      ASSERT_THAT(watcher.payloads(), ElementsAre("gone"));
      EXPECT_THAT(watcher.letters[0].properties, IsEmpty());
    }
  });
}

TEST(Will, IsTakenBackByAReturnInTimeOrANormalDisconnectOnly) {
  simulate([](Scenario& scene) {
    Client& watcher = scene.subscriber("will");
    Client& client =
        scene.connect({.clean_start = false, .properties = expiry(60), .will = will_after(5)});
    scene.drop(client);
    scene.advance(4s);
    scene.reconnect(client);
    client.disconnect();
    scene.advance(10s);
    EXPECT_THAT(watcher.letters, IsEmpty());
    scene.reconnect(client);
    client.disconnect("\xE0\x01\x04");
    scene.advance(6s);
    EXPECT_THAT(watcher.payloads(), ElementsAre("gone"));
  });
}

TEST(Session, ExpiresAndCountsWhatItHeld) {
  simulate([](Scenario& scene) {
    Client& client =
        scene.subscribe(scene.connect({.clean_start = false, .properties = expiry(200)}), {"t"}, 1);
    scene.drop(client);
    scene.advance(199s);
    scene.reconnect(client);
    EXPECT_TRUE(client.session_present);
    scene.drop(client);
    scene.publish_each(scene.connect(), "t", numbered(0, 3), 1);
    scene.advance(201s);
    EXPECT_EQ(scene.total(DropCause::session_ended), 3);
    scene.reconnect(client);
    EXPECT_FALSE(client.session_present);
    EXPECT_THAT(client.letters, IsEmpty());
  });
}

TEST(Session, ResumesWithItsUnacknowledgedMessagesFirstUnderTheNewLimits) {
  simulate([](Scenario& scene) {
    Client& client = scene.subscribe(scene.connect_persistent(), {"t"}, 1);
    Client& publisher = scene.connect();
    client.acknowledges = false;
    scene.publish_each(publisher, "t", {"0", "1", std::string(100, 'x'), "3", "4"}, 1);
    const std::vector<Letter> first = std::exchange(client.letters, {});
    client.acknowledge(first[1]);
    scene.drop(client);
    scene.publish(publisher, {"t", "5", 1});

    client.options.properties =
        expiry(60) + receive_maximum(2) + u32_property(PropertyId::maximum_packet_size, 50);
    scene.reconnect(client);
    ASSERT_THAT(client.payloads(), ElementsAre("0", "3"));
    EXPECT_TRUE(client.letters[1].duplicate);
    EXPECT_EQ(client.letters[1].packet_id, first[3].packet_id);
    client.acknowledges = true;
    client.acknowledge(client.letters[1]);
    scene.settle();
    ASSERT_THAT(client.payloads(), ElementsAre("0", "3", "4", "5"));
    EXPECT_FALSE(client.letters[3].duplicate);
    EXPECT_EQ(scene.total(DropCause::too_large), 1);
  });
}

TEST(Session, ResumesAReleasedMessageWithItsPubrelAlone) {
  simulate([](Scenario& scene) {
    Client& client = scene.subscribe(scene.connect_persistent(), {"t"}, 2);
    client.acknowledges = false;
    scene.publish(scene.connect(), {"t", "once", 2});
    client.acknowledge(client.letters.at(0));
    scene.settle();
    const std::uint64_t sent = scene.total(Stat::publishes_sent);
    scene.reconnect(client);
    EXPECT_THAT(client.reasons(PacketType::pubrel), ElementsAre(0, 0));
    EXPECT_EQ(scene.total(Stat::publishes_sent), sent);
  });
}

TEST(Session, IsRefusedPastTheLimitsOfConnectionsAndSessions) {
  const auto small = [](ShardSettings& settings) {
    settings.shards = 1;
    settings.limits.max_connections = 1;
    settings.limits.max_sessions = 2;
  };
  simulate(small, [](Scenario& scene) {
    Client& first = scene.connect_persistent();
    EXPECT_EQ(scene.connect().connack, Reason::quota_exceeded);
    EXPECT_EQ(scene.connect({.version = Version::v311}).connack, Reason::server_unavailable);
    scene.drop(first);
    scene.drop(scene.connect_persistent());
    EXPECT_EQ(scene.connect().connack, Reason::quota_exceeded);
    EXPECT_EQ(scene.total(CloseCause::too_many_sessions), 1);
    scene.reconnect(first);
    EXPECT_TRUE(first.is_connected());
  });
}

TEST(Shutdown, SendsAllThatWasAcknowledgedAndThenSaysWhy) {
  simulate([](Scenario& scene) {
    Client& plain = scene.subscribe(scene.connect({.properties = receive_maximum(1)}), {"t"}, 1);
    Client& member = scene.subscriber("$share/g/t", 1);
    Client& publisher = scene.connect();
    for (const std::string& payload : numbered(0, 300)) publisher.publish({"t", payload, 1});
    while (publisher.unacknowledged() > 200) scene.step();
    scene.fabric().begin_shutdown();
    scene.advance(100ms);
    EXPECT_TRUE(scene.fabric().has_shut_down());
    for (const Client* client : {&plain, &member}) {
      EXPECT_EQ(client->payloads(),
                numbered(0, static_cast<int>(300 - publisher.unacknowledged())));
      EXPECT_THAT(client->reasons(PacketType::disconnect), ElementsAre(0x8B));
    }
  });
}

}  // namespace
}  // namespace switchyard::testing
