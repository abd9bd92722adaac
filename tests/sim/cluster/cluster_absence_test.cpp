// A node that has been away for a long time.
#include "tests/sim/cluster_scene.h"

namespace switchyard::testing {
namespace {

TEST(LongAbsence, DoesNotBringBackARetainedMessageThatWasRemoved) {
  for_each_seed(3, [](Random& random) {
    ClusterScene scene(random);
    Client& publisher = scene.connect(1);
    for (const char* const topic : {"r/kept", "r/removed"})
      publisher.publish({topic, topic, 1, true});
    scene.advance(1s);
    scene[3].broker.cut_power();
    scene.advance(20s);
    publisher.publish({"r/removed", "", 1, true});
    scene.advance(1s);
    scene.skip(std::chrono::days(8));
    scene.advance(10s);
    scene.start(3);
    ASSERT_TRUE(scene.becomes_whole());
    for (NodeId id = 1; id <= 3; ++id)
      EXPECT_THAT(scene.subscribe(scene.connect(id), "r/#", 0).payloads(), ElementsAre("r/kept"));
  });
}

}  // namespace
}  // namespace switchyard::testing
