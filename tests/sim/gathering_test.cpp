#include "tests/sim/scenario.h"

namespace switchyard::testing {
namespace {

constexpr int kHeavy = 600;

// One shard, which is given its turns by hand. The subscriber was sent something a moment ago.
struct Turns {
  explicit Turns(Scenario& given)
      : scene(given), subscriber(scene.subscriber("t")), publisher(scene.connect()) {
    scene.network().splits = false;
  }
  void publish(int count, std::size_t size = 0) {
    for (const std::string& payload : numbered(0, count, size)) publisher.publish({"t", payload});
  }
  // How many messages the subscriber has after one more turn.
  std::size_t take() {
    scene.shard(0).run_once({});
    subscriber.step();
    return subscriber.letters.size();
  }

  Scenario& scene;
  Client& subscriber;
  Client& publisher;
};

template <typename Body>
void play(Duration longest, Body body) {
  const auto adjust = [&](ShardSettings& settings) {
    settings.shards = 1;
    settings.lane_bytes = usual_settings().lane_bytes;
    settings.longest_gathering = longest;
  };
  simulate(1, adjust, [&](Scenario& scene) {
    Turns turns(scene);
    body(turns);
  });
}

TEST(Gathering, LastsWhileTurnsAreHeavy) {
  play(2ms, [](Turns& turns) {
    for (int turn = 0; turn < 2; ++turn) {
      turns.publish(kHeavy);
      EXPECT_EQ(turns.take(), 0);
    }
    EXPECT_EQ(turns.take(), 2 * kHeavy);
  });
}

TEST(Gathering, EndsWhenItsTimeIsUp) {
  play(2ms, [](Turns& turns) {
    turns.publish(kHeavy);
    EXPECT_EQ(turns.take(), 0);
    turns.scene.wait(2ms);
    turns.publish(kHeavy);
    EXPECT_EQ(turns.take(), 2 * kHeavy);
  });
}

TEST(Gathering, HoldsNoLightTurnLargeSendOrReply) {
  play(2ms, [](Turns& turns) {
    turns.publish(10);
    EXPECT_EQ(turns.take(), 10);
    turns.publish(kHeavy, 30);
    EXPECT_EQ(turns.take(), 10 + kHeavy);
    turns.publish(kHeavy);
    turns.subscriber.send(Bytes("\xC0\0", 2));
    EXPECT_EQ(turns.take(), 10 + 2 * kHeavy);
  });
}

TEST(Gathering, CanBeTurnedOff) {
  play({}, [](Turns& turns) {
    turns.publish(kHeavy);
    EXPECT_EQ(turns.take(), kHeavy);
  });
}

}  // namespace
}  // namespace switchyard::testing
