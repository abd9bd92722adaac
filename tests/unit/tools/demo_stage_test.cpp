// Where the demo listens, and what its fleet connects to.
#include <gtest/gtest.h>

#include "control/demo/stage.h"

namespace switchyard::demo {
namespace {

TEST(DemoStage, GivesUpAPortOnlyWhileItIsTaken) {
  Result<io::ListeningSocket> taken = io::listen_on({"127.0.0.1", 0});
  const io::Endpoint endpoint = taken->bound;
  EXPECT_EQ(or_any_port(endpoint).text(), "127.0.0.1:0");
  // The port stays taken at that address, so no other test can be given it meanwhile.
  EXPECT_EQ(or_any_port({"127.0.0.2", endpoint.port}).port, endpoint.port);
}

TEST(DemoStage, ReachesAWildcardAddressOnLoopback) {
  EXPECT_EQ(from_here({"0.0.0.0", 7}).text(), "127.0.0.1:7");
  EXPECT_EQ(from_here({"::", 7}).text(), "[::1]:7");
  EXPECT_EQ(from_here({"192.0.2.1", 7}).text(), "192.0.2.1:7");
}

}  // namespace
}  // namespace switchyard::demo
