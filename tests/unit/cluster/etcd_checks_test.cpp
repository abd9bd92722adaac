#include "control/cluster/etcd_checks.h"

#include <gtest/gtest.h>

namespace switchyard::cluster {
namespace {

TEST(EtcdVersion, IsOldBeforeTheFixOfItsOwnSeries) {
  for (const char* const old : {"3.3.27", "3.4.9", "3.4.30", "3.5.0", "3.5.0-rc.1", "3.5.12"})
    EXPECT_TRUE(can_expire_every_lease(old)) << old;
  for (const char* const other :
       {"3.4.31", "3.4.100", "3.5.13", "3.6.0", "3.10.1", "4.0.0", "", "3"})
    EXPECT_FALSE(can_expire_every_lease(other)) << other;
}

}  // namespace
}  // namespace switchyard::cluster
